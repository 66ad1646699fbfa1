/* What a coroutine can await besides one child or buffer. */
#pragma once

#include <phalanstery/cxx/child.hpp>

#include <ranges>
#include <tuple>

namespace phl
{
/* Lets other jobs run first. */
[[nodiscard]] inline auto yield()
{
    return detail::end_step([](phl_job * /*job*/) { return PHL_YIELD; });
}

/* Waits until all children have stopped. It throws nothing, so one that has failed fails the job.
 */
[[nodiscard]] inline auto join()
{
    return detail::end_step([](phl_job *job) { return phl_join(job); });
}

/* Is done after that time, and holds no worker. */
template <class Count, class Unit>
[[nodiscard]] child<> timer(std::chrono::duration<Count, Unit> time)
{
    detail::context &in = detail::this_context();
    phl_outcome outcome;
    if (const int code = phl_timer_new(in.job, detail::nanoseconds_in(time), &outcome))
        detail::fail(code, "cannot make a timer");
    return {in, outcome};
}

/* Made in a kernel, and completed once from any thread. It fails if it is destroyed before that. */
template <class Result = void> class promise
{
    static_assert(detail::fits_outcome<Result>(), "phl: a promise's result has at most 32 bytes");

  public:
    promise() : in_(&detail::this_context())
    {
        if constexpr (!std::is_void_v<Result>)
            detail::check_storable<Result>();
        if (const int code = phl_promise_new(in_->job, &promise_, &outcome_))
            detail::fail(code, "cannot make a promise");
    }
    promise(promise &&other) noexcept
        : in_(std::exchange(other.in_, nullptr)), outcome_(other.outcome_),
          promise_(std::exchange(other.promise_, nullptr))
    {
    }
    promise &operator=(promise other) noexcept
    {
        std::swap(in_, other.in_);
        std::swap(outcome_, other.outcome_);
        std::swap(promise_, other.promise_);
        return *this;
    }
    ~promise()
    {
        if (promise_)
            phl_promise_fail(promise_, EOWNERDEAD, "the promise was destroyed without a result");
    }

    /* What the kernel awaits. Only the kernel that made the promise calls this, and only once. */
    child<Result> result()
    {
        if (in_ != &detail::this_context())
            detail::fail(EALREADY, "a promise gives its result once, to the kernel that made it");
        return {*std::exchange(in_, nullptr), outcome_};
    }

    /* Whether nobody wants the result any more. */
    bool canceled() const
    {
        return promise_ && phl_promise_canceled(promise_);
    }

    void set_value() requires std::is_void_v<Result>
    {
        phl_promise_done(take(), nullptr, 0);
    }
    template <class Given = Result> void set_value(Given &&given) requires(!std::is_void_v<Result>)
    {
        const Result result = std::forward<Given>(given);
        phl_promise_done(take(), std::addressof(result), sizeof result);
    }
    void set_error(int code, const std::string &message)
    {
        phl_promise_fail(take(), code, message.c_str());
    }

  private:
    phl_promise *take()
    {
        if (!promise_)
            detail::fail(EALREADY, "the promise has been completed already, or moved from");
        return std::exchange(promise_, nullptr);
    }

    detail::context *in_;
    phl_outcome outcome_{};
    phl_promise *promise_ = nullptr;
};

namespace detail
{
template <class T>
concept any_child = std::is_base_of_v<untyped_child, std::remove_cvref_t<T>>;

template <class Children>
concept child_range =
    std::ranges::forward_range<Children> && any_child<std::ranges::range_value_t<Children>>;

template <class Child> using result_of = typename std::remove_cvref_t<Child>::result_type;

template <class Child>
using member_of =
    std::conditional_t<std::is_void_v<result_of<Child>>, std::monostate, result_of<Child>>;

template <class Child> task<member_of<Child>> await_member(const Child &awaited)
{
    if constexpr (std::is_void_v<result_of<Child>>) {
        co_await awaited;
        co_return std::monostate{};
    } else {
        co_return co_await awaited;
    }
}

/* Waits for all, and throws the first error or else the first cancel. That excuses them all. */
inline task<> settle(std::vector<const untyped_child *> children)
{
    const untyped_child *failed = nullptr;
    for (const untyped_child *next : children) {
        if (next->is_done_())
            continue;
        co_await stopped(next->handle());
        const int state = next->peek_();
        if (state != PHL_DONE && (!failed || (state == PHL_ERROR && failed->peek_() != PHL_ERROR)))
            failed = next;
    }
    if (failed)
        co_await outcome_awaiter<void>(*failed);
}

inline task<size_t> first_of(std::vector<const untyped_child *> children)
{
    std::vector<phl_outcome> outcomes;
    outcomes.reserve(children.size());
    for (const untyped_child *next : children)
        outcomes.push_back(next->handle());
    if (outcomes.empty())
        fail(EINVAL, "the kernel awaited any of no children");
    co_await end_step(
        [&](phl_job *job) { return phl_await_any(job, outcomes.data(), outcomes.size()); });
    size_t index = 0;
    while (index + 1 < outcomes.size() &&
           phl_poll_outcome(this_job(), outcomes[index]) == PHL_PENDING)
        index++;
    co_await outcome_awaiter<void>(*children[index]);
    co_return index;
}

template <class... Children>
std::vector<const untyped_child *> addresses(const Children &...children)
{
    return {&children...};
}

template <class Children> std::vector<const untyped_child *> addresses_in(const Children &children)
{
    std::vector<const untyped_child *> all;
    all.reserve(static_cast<size_t>(std::ranges::distance(children)));
    for (const untyped_child &next : children)
        all.push_back(&next);
    return all;
}

/* These keep the children that are passed as temporaries. */

template <class First> task<std::tuple<member_of<First>>> collect(const First &first)
{
    co_return std::tuple<member_of<First>>(co_await await_member(first));
}

template <class First, class Second, class... Rest>
task<std::tuple<member_of<First>, member_of<Second>, member_of<Rest>...>>
collect(const First &first, const Second &second, const Rest &...rest)
{
    auto head = co_await collect(first);
    auto tail = co_await collect(second, rest...);
    co_return std::tuple_cat(std::move(head), std::move(tail));
}

template <class... Children> task<std::tuple<member_of<Children>...>> all(Children... children)
{
    co_await settle(addresses(children...));
    co_return co_await collect(children...);
}

template <class Children, class Result = result_of<std::ranges::range_value_t<Children>>>
task<std::conditional_t<std::is_void_v<Result>, void, std::vector<member_of<child<Result>>>>>
all_in(Children children)
{
    co_await settle(addresses_in(children));
    if constexpr (!std::is_void_v<Result>) {
        std::vector<Result> results;
        results.reserve(static_cast<size_t>(std::ranges::distance(children)));
        for (const auto &next : children)
            results.push_back(co_await next);
        co_return results;
    }
}

template <class... Children> task<size_t> any(Children... children)
{
    co_return co_await first_of(addresses(children...));
}

template <class Children> task<size_t> any_in(Children children)
{
    co_return co_await first_of(addresses_in(children));
}
} // namespace detail

/*
 * Waits until all have stopped, and gives a std::tuple of their results, with std::monostate for
 * void. It throws for the first that has failed, which stands for the others.
 */
template <detail::any_child... Children> auto all(Children &&...children)
{
    return detail::all<Children...>(std::forward<Children>(children)...);
}

/* The same for a range, with a std::vector of the results unless they are void. */
template <detail::child_range Children> auto all(Children &&children)
{
    return detail::all_in<Children>(std::forward<Children>(children));
}

/* Waits for the first that ends, and gives its index or throws. The others go on. */
template <detail::any_child... Children> task<size_t> any(Children &&...children)
{
    return detail::any<Children...>(std::forward<Children>(children)...);
}

template <detail::child_range Children> task<size_t> any(Children &&children)
{
    return detail::any_in<Children>(std::forward<Children>(children));
}
} // namespace phl
