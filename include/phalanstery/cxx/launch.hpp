/*
 * Turns a call into a phl_job_spec, and checks each argument against its parameter. Clients and
 * kernels share this. A *side* supplies what differs between them:
 *
 *   is_child                 whether it spawns
 *   access<P>(argument)      the value for an access, which may be a temporary one
 *   start<Kernel>(spec, o)   phl_submit() or phl_spawn()
 */
#pragma once

#include <phalanstery/cxx/kernel.hpp>

#include <chrono>

namespace phl
{
namespace detail
{
/* Rounds up, and takes a time that is too long for the longest there is. */
template <class Count, class Unit> int64_t nanoseconds_in(std::chrono::duration<Count, Unit> time)
{
    using namespace std::chrono;
    if (!(duration<double>(time) < duration<double>(nanoseconds::max() / 2)))
        return INT64_MAX / 2;
    return time > time.zero() ? ceil<nanoseconds>(time).count() : 0;
}
} // namespace detail

/* May precede a job's arguments: submit<f>(phl::options().label("first").timeout(2s), x). */
class options
{
  public:
    options()
    {
    } // NOLINT(modernize-use-equals-default): options() would then clear all bytes first

    options &label(std::string text)
    {
        return label_ = std::move(text), *this;
    }
    options &executor(std::string name)
    {
        return executor_ = std::move(name), *this;
    }
    options &priority(int32_t level)
    {
        return priority_ = level, *this;
    }
    options &flags(uint32_t bits)
    {
        return flags_ = bits, *this;
    }
    options &node(uint32_t number)
    {
        return node_plus_one_ = number + 1, *this;
    }
    template <class Count, class Unit> options &timeout(std::chrono::duration<Count, Unit> time)
    {
        return timeout_ = std::max<int64_t>(detail::nanoseconds_in(time), 1), *this;
    }

    /* Takes a future, a child or a phl_outcome, which must last until the job is started. */
    options &after(phl_outcome outcome)
    {
        if (std::exchange(has_after_, true))
            more_after_.push_back(outcome);
        else
            after_ = outcome;
        return *this;
    }
    template <class Future> options &after(const Future &future)
    {
        return after(future.handle());
    }

    /* Returns a list that the spec may now point to. */
    std::vector<phl_outcome> apply_(phl_job_spec &spec) const
    {
        std::vector<phl_outcome> all;
        if (spec.after_count == 0 && more_after_.empty()) {
            spec.after = &after_;
            spec.after_count = has_after_;
        } else if (has_after_) {
            all.assign(spec.after, spec.after + spec.after_count);
            all.push_back(after_);
            all.insert(all.end(), more_after_.begin(), more_after_.end());
            spec.after = all.data();
            spec.after_count = all.size();
        }
        spec.label = label_.empty() ? nullptr : label_.c_str();
        spec.executor = executor_.empty() ? nullptr : executor_.c_str();
        spec.timeout = timeout_;
        spec.priority = priority_;
        spec.flags = flags_;
        spec.node_plus_one = node_plus_one_;
        return all;
    }

  private:
    std::string label_, executor_;
    bool has_after_ = false;
    phl_outcome after_{}; /* the first, which needs no allocation */
    std::vector<phl_outcome> more_after_;
    int64_t timeout_ = 0;
    int32_t priority_ = PHL_PRIORITY_NORMAL;
    uint32_t flags_ = 0, node_plus_one_ = 0;
};

namespace detail
{
/* Specialised for values, futures, buffers and children. */
template <class Argument> struct handle_traits {
    static constexpr bool is_handle = false;
};

template <class Stored, bool InKernel, bool Writable, bool IsResult> struct handle_to {
    using stored_type = Stored;
    static constexpr bool is_handle = true;
    static constexpr bool in_kernel = InKernel;
    static constexpr bool is_writable = Writable;
    static constexpr bool is_in_outcome = IsResult;
};

template <class P, class A, bool IsChild> constexpr source source_of_handle()
{
    using wanted = parameter<P>;
    using given = handle_traits<std::remove_cvref_t<A>>;
    using Stored = typename given::stored_type;
    if constexpr (given::in_kernel != IsChild)
        static_assert(never<A>, "phl: a program submits with its values and futures, and a kernel "
                                "spawns with its buffers and children");
    else if constexpr (std::is_void_v<Stored>)
        static_assert(never<A>, "phl: this job has no result. To follow it, use options().after()");
    else if constexpr (!std::is_same_v<element_of<Stored>, typename wanted::element> ||
                       std::is_array_v<Stored> != wanted::is_array)
        static_assert(never<P, A>, "phl: the value or result has another type than its parameter");
    else if constexpr (wanted::writes &&
                       (!given::is_writable || std::is_const_v<std::remove_reference_t<A>>))
        static_assert(never<P, A>, "phl: the kernel writes this parameter, and what is passed for "
                                   "it is const or a result");
    else if constexpr (given::is_in_outcome && !wanted::fits_arguments)
        static_assert(never<P, A>, "phl: take a small result by value or by const reference");
    else
        return given::is_in_outcome ? source::dependency : source::access;
    return source::invalid;
}

/* The elements of an argument that is no handle, for a parameter that is an array. */
template <class P, class A> auto elements_in(A &&argument)
{
    using T = typename parameter<P>::element;
    if constexpr (parameter<P>::writes)
        return std::span<T>(argument);
    else if constexpr (std::is_same_v<T, char> && std::is_convertible_v<A, std::string_view>)
        return std::span<const char>(std::string_view(argument));
    else
        return std::span<const T>(argument);
}

template <class P, class A> constexpr bool has_elements_for()
{
    using T = typename parameter<P>::element;
    using Element = std::conditional_t<parameter<P>::writes, T, const T>;
    return std::is_constructible_v<std::span<Element>, A &> ||
           (std::is_same_v<Element, const char> && std::is_convertible_v<A, std::string_view>);
}

template <class A, class T> inline constexpr bool is_tile_of = false;
template <class U, class T>
inline constexpr bool is_tile_of<tile<U>, T> = std::is_convertible_v<U (*)[], T (*)[]>;

template <class P, class A, bool IsChild> constexpr source source_of_plain()
{
    using wanted = parameter<P>;
    using T = typename wanted::element;
    using Element = std::conditional_t<wanted::writes, T, const T>;
    using Plain = std::decay_t<A>;
    /* In a kernel, what a reference or a span points to may lie in one of its buffers. */
    constexpr bool is_lent =
        IsChild &&
        (wanted::is_array ? has_elements_for<P, A>() || is_tile_of<Plain, Element>
                          : wanted::kind != form::copy && std::is_lvalue_reference_v<A> &&
                                std::is_convertible_v<std::remove_reference_t<A> *, Element *>);
    if constexpr (is_lent || (wanted::is_array && !wanted::writes && has_elements_for<P, A>()))
        return source::access;
    else if constexpr (std::is_pointer_v<Plain>)
        static_assert(never<P, A>, "phl: a pointer means nothing in another process. Put the data "
                                   "in a phl::value, and take a span or a reference");
    else if constexpr (wanted::writes && !IsChild)
        static_assert(never<P, A>, "phl: the kernel writes this parameter, so pass a phl::value");
    else if constexpr (wanted::writes)
        static_assert(never<P, A>, "phl: the child writes this parameter, so pass a buffer, or a "
                                   "span or reference of that type which is not const");
    else if constexpr (wanted::is_array || !std::is_convertible_v<A, T> ||
                       (std::is_floating_point_v<Plain> && std::is_integral_v<T>))
        static_assert(never<P, A>, "phl: the argument has another type than its parameter");
    else
        return wanted::fits_arguments ? source::argument : source::access;
    return source::invalid;
}

template <class P, class A, bool IsChild> constexpr source source_of()
{
    if constexpr (handle_traits<std::remove_cvref_t<A>>::is_handle)
        return source_of_handle<P, A, IsChild>();
    else
        return source_of_plain<P, A, IsChild>();
}

template <class Body, bool IsChild, class... Ps, class... As>
constexpr bool check_arguments(list<Ps...> /*parameters*/, list<As...> /*arguments*/)
{
    if constexpr (sizeof...(Ps) != sizeof...(As)) {
        static_assert(never<Body>, "phl: the kernel takes another number of arguments");
        return false;
    } else {
        return ((source_of<Ps, As, IsChild>() != source::invalid) && ...);
    }
}

template <class... As> inline constexpr bool has_options = false;
template <class First, class... As>
inline constexpr bool has_options<First, As...> =
    std::is_same_v<std::remove_cvref_t<First>, options>;

template <class Body, bool IsChild, class... As> constexpr bool check_call(list<As...> arguments)
{
    if constexpr (!check_body<Body>())
        return false;
    else if constexpr (has_options<As...>)
        return []<class First, class... Rest>(list<First, Rest...>) {
            return check_call<Body, IsChild>(list<Rest...>{});
        }(arguments);
    else
        return check_arguments<Body, IsChild>(typename Body::parameters{}, arguments);
}

/* All that a spec points to. */
template <class Kernel> struct request {
    alignas(std::max_align_t) std::array<std::byte, Kernel::plan.args_size> args{};
    std::array<phl_access, Kernel::plan.access_count> accesses;
    std::array<phl_outcome, Kernel::plan.after_count> after;

    template <class P, size_t Index, class Side, class A> void pass(Side &side, A &&argument)
    {
        constexpr size_t place = Kernel::plan.places[Index];
        if constexpr (Kernel::sources[Index] == source::argument) {
            const typename parameter<P>::element object = std::forward<A>(argument);
            std::memcpy(&args[place], std::addressof(object), sizeof object);
        } else if constexpr (Kernel::sources[Index] == source::dependency) {
            after[place] = argument.handle();
        } else {
            accesses[place] =
                phl_use(side.template access<P>(std::forward<A>(argument)), parameter<P>::mode);
        }
    }
};

/* The handles of temporary values, for a call with `Count` arguments that may each need one. */
template <size_t Count> struct temporaries {
    std::array<uint64_t, Count> handles;
    size_t count = 0;

    uint64_t add(uint64_t handle)
    {
        return handles[count++] = handle;
    }
    template <class Free> void free_with(Free free) const
    {
        for (size_t i = 0; Count > 0 && i < count; i++)
            free(handles[i]);
    }
};

struct launch_spec {
    phl_outcome *outcome = nullptr;
    phl_value result{}; /* if that does not fit in the outcome */
    const options *given = nullptr;
};

template <class Body, template <size_t> class SideWith, class... Ps, size_t... Indices, class... As>
[[gnu::always_inline]] inline void
launch_with(auto &owner, launch_spec how, list<Ps...> /*parameters*/,
            std::index_sequence<Indices...> /*indices*/, As &&...arguments)
{
    constexpr bool is_child = SideWith<0>::is_child;
    using Kernel = kernel<Body, is_child, list<Ps...>, source_of<Ps, As, is_child>()...>;
    SideWith<(0 + ... +
              (source_of<Ps, As, is_child>() == source::access &&
               !handle_traits<std::remove_cvref_t<As>>::is_handle))>
        side(owner);
    request<Kernel> made;
    (made.template pass<Ps, Indices>(side, std::forward<As>(arguments)), ...);
    if constexpr (is_child) {
        const void *collector = side.collector();
        std::memcpy(made.args.data(), &collector, sizeof collector);
    }
    if constexpr (!fits_outcome<typename Body::result>())
        made.accesses.back() = phl_overwrite(how.result);

    /* GCC would clear the whole of an initialised struct first, which takes longer than the rest.
     */
    phl_job_spec spec;
    static_assert(sizeof spec == offsetof(phl_job_spec, reserved) + sizeof spec.reserved);
    spec.size = sizeof spec;
    spec.args = made.args.data();
    spec.args_size = made.args.size();
    spec.accesses = made.accesses.data();
    spec.access_count = made.accesses.size();
    spec.after = made.after.data();
    spec.after_count = made.after.size();
    spec.label = spec.executor = nullptr;
    spec.timeout = spec.priority = 0;
    spec.flags = spec.node_plus_one = spec.reserved = 0;
    if (how.given) {
        const std::vector<phl_outcome> after = how.given->apply_(spec);
        side.template start<Kernel>(spec, how.outcome);
    } else {
        side.template start<Kernel>(spec, how.outcome);
    }
}

/* The call must have passed check_call(). */
template <class Body, template <size_t> class Side, class... As>
[[gnu::always_inline]] inline void launch(auto &owner, launch_spec how, As &&...arguments)
{
    if constexpr (has_options<As...>)
        [&](const options &given, auto &&...rest) {
            how.given = &given;
            launch<Body, Side>(owner, how, std::forward<decltype(rest)>(rest)...);
        }(std::forward<As>(arguments)...);
    else
        launch_with<Body, Side>(owner, how, typename Body::parameters{},
                                std::index_sequence_for<As...>{}, std::forward<As>(arguments)...);
}
} // namespace detail
} // namespace phl
