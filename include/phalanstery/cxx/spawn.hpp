/* Starts children and loops from a kernel. */
#pragma once

#include <phalanstery/cxx/child.hpp>
#include <phalanstery/cxx/loop.hpp>

namespace phl
{
namespace detail
{
/* See launch.hpp. It makes up to `Count` temporary values. */
template <size_t Count> class kernel_side
{
  public:
    static constexpr bool is_child = true;

    explicit kernel_side(context &in) : in_(in)
    {
    }
    kernel_side(const kernel_side &) = delete;
    ~kernel_side()
    {
        temporaries_.free_with([&](size_t index) { phl_release(in_.job, index); });
    }

    context *collector() const
    {
        return in_.running ? &in_ : in_.collector;
    }

    template <class P, class A> phl_value access(A &&argument)
    {
        using T = typename parameter<P>::element;
        using Plain = std::remove_cvref_t<A>;
        if constexpr (handle_traits<Plain>::is_handle) {
            held &lent = argument.record_();
            lent.is_lent =
                !std::is_const_v<std::remove_extent_t<typename handle_traits<Plain>::stored_type>>;
            if (can_move<P>)
                in_.let_move(lent);
            return phl_held(lent.index);
        } else if constexpr (is_tile_of<Plain, const T>) {
            const size_t bytes = bytes_across(argument);
            held *found = in_.find(argument.data(), bytes);
            if (!found || found->size != bytes)
                fail(EINVAL, "a child can be given only a whole tile that its parent holds");
            if (can_move<P>)
                in_.let_move(*found);
            return phl_held(found->index);
        } else if constexpr (parameter<P>::is_array) {
            return lend(std::as_bytes(elements_in<P>(argument)), parameter<P>::writes);
        } else {
            const T &object = argument;
            return lend(std::as_bytes(std::span(std::addressof(object), 1)), parameter<P>::writes);
        }
    }

    template <class Kernel> void start(phl_job_spec &spec, phl_outcome *outcome)
    {
        static std::atomic<uint64_t> known;
        spec.kernel.bits = known.load(std::memory_order_relaxed);
        if (!spec.kernel.bits) [[unlikely]] {
            spec.kernel = phl_kernel_named(in_.job, registry::get().kernels[index_of<Kernel>].name);
            known.store(spec.kernel.bits, std::memory_order_relaxed);
        }
        if (const int code = phl_spawn(in_.job, &spec, outcome)) [[unlikely]]
            fail(code, "cannot spawn a child");
    }

  private:
    template <class P>
    static constexpr bool can_move = parameter<P>::kind == form::buffer &&parameter<P>::writes;

    /* Bytes that lie in no buffer are copied, since the child may outlive them. */
    phl_value lend(std::span<const std::byte> bytes, bool writes)
    {
        if (const held *found = in_.find(bytes.data(), bytes.size()))
            return phl_held_range(in_.job, found->index,
                                  static_cast<size_t>(bytes.data() - found->data), bytes.size());
        if (writes && !bytes.empty())
            fail(EINVAL, "a child can write only what lies in a buffer of its parent. To make one, "
                         "call phl::create()");
        const size_t index = temporaries_.add(create_buffer(in_));
        if (const int code = phl_resize(in_.job, index, bytes.size()))
            fail_to("resize", code);
        std::copy(bytes.begin(), bytes.end(), static_cast<std::byte *>(phl_data(in_.job, index)));
        return phl_held(index);
    }

    context &in_;
    temporaries<Count> temporaries_;
};

template <class Body, class... As>
phl_outcome spawn_checked(context &in, phl_value result, As &&...arguments)
{
    phl_outcome outcome;
    launch<Body, kernel_side>(in, {&outcome, result}, std::forward<As>(arguments)...);
    return outcome;
}

template <class Body, class... As> auto spawn(As &&...arguments)
{
    if constexpr (!check_call<Body, true>(list<As...>{})) {
        return child<>();
    } else {
        using Result = typename Body::result;
        context &in = this_context();
        if constexpr (fits_outcome<Result>()) {
            return child<Result>(in, spawn_checked<Body>(in, {}, std::forward<As>(arguments)...));
        } else {
            auto result = create<stored<Result>>();
            const phl_outcome outcome = spawn_checked<Body>(in, phl_held(result.record_().index),
                                                            std::forward<As>(arguments)...);
            return child<Result>(in, outcome, std::move(result));
        }
    }
}

/* For a loop whose second operand receives the result. */
template <class Body, class Result, class A, class... As>
child<Result> spawn_into(A &&input, As &&...arguments)
{
    auto result = create<stored<Result>>();
    if constexpr (check_call<Body, true>(list<A, decltype((result)), As...>{})) {
        context &in = this_context();
        const phl_outcome outcome = spawn_checked<Body>(in, {}, std::forward<A>(input), result,
                                                        std::forward<As>(arguments)...);
        if constexpr (fits_outcome<Result>())
            return child<Result>(in, outcome);
        else
            return child<Result>(in, outcome, std::move(result));
    }
    return {};
}
} // namespace detail

/*
 * Starts a child, and returns a child<Result>. A span or a reference into one of the job's buffers
 * lends those bytes, which the parent must leave alone until it has awaited that child.
 */
template <auto Function, class... Args> auto spawn(Args &&...args)
{
    return detail::spawn<detail::body_of<Function>>(std::forward<Args>(args)...);
}

template <class Lambda, class... Args> auto spawn(Lambda /*function*/, Args &&...args)
{
    return detail::spawn<detail::lambda_of<Lambda>>(std::forward<Args>(args)...);
}

/* The loops of a pool, as children. A map gives a std::vector. */

template <class Data, class Lambda, class... Args>
child<> parallel_for(Data &&data, Lambda /*function*/, Args &&...args)
{
    if constexpr (detail::check_lambda<Lambda>())
        return detail::spawn<detail::for_body<Lambda, Data, Args...>>(std::forward<Data>(data),
                                                                      std::forward<Args>(args)...);
    return {};
}

template <class Input, class Lambda, class... Args>
auto map(Input &&input, Lambda /*function*/, Args &&...args)
{
    if constexpr (detail::check_lambda<Lambda>())
        return detail::spawn_into<detail::map_body<Lambda, Input, Args...>,
                                  std::vector<detail::mapped<Lambda, Input, Args...>>>(
            std::forward<Input>(input), std::forward<Args>(args)...);
}

template <class Input, class Sum, class Add = std::plus<>, class Lambda = std::identity,
          class... Args>
child<Sum> reduce(Input &&input, Sum first, Add /*add*/ = {}, Lambda /*term*/ = {}, Args &&...args)
{
    if constexpr (detail::check_lambda<Add>() && detail::check_lambda<Lambda>())
        return detail::spawn_into<detail::reduce_body<Add, Lambda, Sum, Input, Args...>, Sum>(
            std::forward<Input>(input), std::move(first), std::forward<Args>(args)...);
    return {};
}
} // namespace phl
