/* Makes the kernels of <phalanstery/parallel.h> out of functions for one element. */
#pragma once

#include <phalanstery/cxx/launch.hpp>
#include <phalanstery/parallel.h>

namespace phl::detail
{
/* The elements of what a loop goes over: a value, a buffer, a large result or a contiguous range.
 */
template <class Argument> struct elements_of {
    using type =
        std::remove_cv_t<typename decltype(std::span(std::declval<Argument &>()))::element_type>;
};
template <class Argument>
requires handle_traits<Argument>::is_handle struct elements_of<Argument> {
    using type = element_of<typename handle_traits<Argument>::stored_type>;
};
template <class T> struct elements_of<tile<T>> {
    using type = std::remove_cv_t<T>;
};
template <class A> using loop_element = typename elements_of<std::remove_cvref_t<A>>::type;

/* The parameter for a further argument of a loop, which every call of its function can read. */
template <class A> constexpr auto extra_parameter()
{
    using Plain = std::remove_cvref_t<A>;
    if constexpr (handle_traits<Plain>::is_handle) {
        using Stored = typename handle_traits<Plain>::stored_type;
        static_assert(!handle_traits<Plain>::is_in_outcome,
                      "phl: a loop cannot take a small result. Have that job write a value");
        if constexpr (std::is_array_v<Stored>)
            return std::type_identity<std::span<const element_of<Stored>>>{};
        else
            return std::type_identity<const element_of<Stored> &>{};
    } else if constexpr (std::is_array_v<stored<Plain>> ||
                         (is_address<Plain> && requires(A given) { std::span(given); })) {
        return std::type_identity<std::span<const loop_element<A>>>{};
    } else {
        return std::type_identity<Plain>{};
    }
}
template <class A> using extra = typename decltype(extra_parameter<A>())::type;

/* Calls a loop's function, with the element's index first if that is what it takes. */
template <class Lambda, class Element, class... Extras>
auto call_for_element([[maybe_unused]] size_t index, Element &element, const Extras &...extras)
{
    if constexpr (std::is_invocable_v<Lambda, Element &, const Extras &...>)
        return Lambda{}(element, extras...);
    else if constexpr (std::is_invocable_v<Lambda, size_t, Element &, const Extras &...>)
        return Lambda{}(index, element, extras...);
    else
        static_assert(never<Lambda>, "phl: a loop's function takes an element, or an index and an "
                                     "element, and then the further arguments");
}

/*
 * `Loop` has the kind, the types `in` and `out`, the name, the parameters of its operands, and
 * chunk(), which gets the `Extras` behind its own parameters.
 */
template <class Loop, class Operands, class... Extras> struct loop_body;

template <class Loop, class... Operands, class... Extras>
struct loop_body<Loop, list<Operands...>, Extras...> {
    using loop = Loop;
    using parameters = list<Operands..., Extras...>;
    using result = void;
    static constexpr uint64_t flags = 0;
    static std::string name()
    {
        return Loop::name;
    }

    template <class Kernel, class P, size_t Index> static P bind(phl_chunk *chunk)
    {
        size_t size = 0;
        if constexpr (Kernel::sources[Index] == source::argument) {
            return argument_at<P>(chunk->args, Kernel::plan.places[Index]);
        } else {
            void *data = phl_chunk_whole(chunk, Kernel::plan.places[Index], &size);
            return view_as<P>(data, size);
        }
    }

    template <class Kernel, size_t... Indices>
    static void run_chunk(phl_chunk *chunk, void *in, void *out, size_t count,
                          std::index_sequence<Indices...> /*indices*/)
    {
        Loop::chunk(chunk->first, static_cast<typename Loop::in *>(in),
                    static_cast<typename Loop::out *>(out), count,
                    bind<Kernel, Extras, sizeof...(Operands) + Indices>(chunk)...);
    }

    template <class Work> static int guard(phl_chunk *chunk, Work work)
    {
        running_chunk = chunk;
        const int ending = phl_detail::guarded(
            [&] { return work(), 0; },
            [=](int code, const char *what) { return phl_chunk_fail(chunk, code, "%s", what); });
        running_chunk = nullptr;
        return ending;
    }

    template <class Kernel> static inline phl_loop description{};
    template <class Kernel> static inline uint64_t cost = 0;

    template <class Kernel>
    static size_t add_to(registry &all, const std::string &name, phl_kernel_def def)
    {
        def.step = [](phl_job *job) { return job->api->loop(job, &description<Kernel>); };
        def.state_size = PHL_LOOP_STATE_;
        const size_t index = all.add(name, def);
        def.step = [](phl_job *job) { return job->api->loop(job, nullptr); };
        def.state_size = PHL_HELPER_STATE_;
        def.flags = PHL_CHILD_ONLY;
        const size_t helper = all.add(all.entries[index].name + ".helper", def);

        phl_loop &made = description<Kernel>;
        made = {sizeof made,
                Loop::kind,
                nullptr,
                nullptr,
                sizeof(typename Loop::in),
                alignof(typename Loop::in),
                sizeof(typename Loop::out),
                alignof(typename Loop::out),
                all.kernels[helper].name,
                &cost<Kernel>};
        made.call = [](phl_chunk *chunk, void *in, void *out, size_t count) {
            return guard(chunk, [=] {
                run_chunk<Kernel>(chunk, in, out, count, std::index_sequence_for<Extras...>{});
            });
        };
        if constexpr (Loop::kind == PHL_REDUCE_)
            made.add = [](phl_chunk *chunk, void *right, void *left, size_t /*count*/) {
                using Sum = typename Loop::out;
                return guard(chunk, [=] {
                    Loop::add(*static_cast<Sum *>(left), *static_cast<const Sum *>(right));
                });
            };
        return index;
    }
};

template <class Lambda, class T> struct for_loop {
    using in = T;
    using out = T;
    static constexpr uint32_t kind = PHL_FOR_;
    static constexpr const char *name = "parallel_for";

    static void chunk(size_t first, T *data, T * /*out*/, size_t count, const auto... extras)
    {
        if constexpr (has_signature<Lambda>)
            static_assert(!std::is_invocable_v<Lambda, const T &, decltype(extras)...> &&
                              !std::is_invocable_v<Lambda, size_t, const T &, decltype(extras)...>,
                          "phl: parallel_for changes its elements, so take each by reference");
        for (size_t i = 0; i < count; i++)
            call_for_element<Lambda>(first + i, data[i], extras...);
    }
};

template <class Lambda, class In, class Out> struct map_loop {
    using in = const In;
    using out = Out;
    static constexpr uint32_t kind = PHL_MAP_;
    static constexpr const char *name = "map";

    static void chunk(size_t first, const In *__restrict from, Out *__restrict to, size_t count,
                      const auto... extras)
    {
        for (size_t i = 0; i < count; i++)
            std::construct_at(to + i, call_for_element<Lambda>(first + i, from[i], extras...));
    }
};

template <class Add, class Lambda, class In, class Sum> struct reduce_loop {
    using in = const In;
    using out = Sum;
    static constexpr uint32_t kind = PHL_REDUCE_;
    static constexpr const char *name = "reduce";

    static void add(Sum &left, const Sum &right)
    {
        left = Add{}(left, right);
    }

    /* Only the first chunk begins with the caller's sum. Any other has at least one element. */
    static void chunk(size_t first, const In *from, Sum *to, size_t count, const Sum &initial,
                      const auto... extras)
    {
        const auto term = [&](size_t i) -> Sum {
            const auto given = call_for_element<Lambda>(first + i, from[i], extras...);
            static_assert(!std::is_floating_point_v<decltype(given)> || !std::is_integral_v<Sum>,
                          "phl: the sum has the type of its initial value, so write 0.0 for 0");
            return given;
        };
        Sum sum = first == 0 ? initial : term(0);
        for (size_t i = first == 0 ? 0 : 1; i < count; i++)
            add(sum, term(i));
        std::construct_at(to, sum);
    }
};

template <class Lambda, class A, class... As>
using mapped = decltype(call_for_element<Lambda>(0, std::declval<const loop_element<A> &>(),
                                                 std::declval<extra<As>>()...));

/* These take the types of a call's arguments. */
template <class Lambda, class A, class... As>
using for_body =
    loop_body<for_loop<Lambda, loop_element<A>>, list<std::span<loop_element<A>>>, extra<As>...>;

template <class Lambda, class A, class... As>
using map_body =
    loop_body<map_loop<Lambda, loop_element<A>, mapped<Lambda, A, As...>>,
              list<std::span<const loop_element<A>>, overwrite<mapped<Lambda, A, As...>[]>>,
              extra<As>...>;

template <class Add, class Lambda, class Sum, class A, class... As>
using reduce_body =
    loop_body<reduce_loop<Add, Lambda, loop_element<A>, Sum>,
              list<std::span<const loop_element<A>>, overwrite<Sum>>, Sum, extra<As>...>;
} // namespace phl::detail
