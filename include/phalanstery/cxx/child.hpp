/* A kernel's handle on a child, a promise or a timer. */
#pragma once

#include <phalanstery/cxx/launch.hpp>

#include <variant>

namespace phl
{
namespace detail
{
class untyped_child
{
  public:
    untyped_child() = default;
    untyped_child(context &in, phl_outcome outcome) : in_(&in), outcome_(outcome)
    {
        in.made++;
        if (in.frees_handles()) [[unlikely]]
            duty_ = duty::free;
    }
    untyped_child(untyped_child &&other) noexcept
        : in_(std::exchange(other.in_, nullptr)), outcome_(other.outcome_),
          duty_(std::exchange(other.duty_, duty::none)), is_awaited_(other.is_awaited_)
    {
    }
    untyped_child &operator=(untyped_child &&other) noexcept
    {
        if (this != &other) {
            let_go();
            in_ = std::exchange(other.in_, nullptr);
            outcome_ = other.outcome_;
            duty_ = std::exchange(other.duty_, duty::none);
            is_awaited_ = other.is_awaited_;
        }
        return *this;
    }
    ~untyped_child()
    {
        let_go();
    }

    phl_outcome handle() const
    {
        return in(), outcome_;
    }

    /* A cancel that the kernel asks for does not end its job, unless a co_await throws it. */
    void cancel() const
    {
        phl_cancel_child(in().job, outcome_);
    }

    /* Gives up the handle, so that a failure does not fail the parent. */
    void ignore()
    {
        phl_drop(in().job, outcome_);
        *this = {};
    }

  protected:
    context &in() const
    {
        if (!in_) [[unlikely]]
            fail(ESTALE, "the child is empty, or has been moved from");
        return *in_;
    }

  private:
    template <class> friend class outcome_awaiter;
    enum class duty : uint8_t {
        none,
        free,
        forget_failed
    };

    void let_go() noexcept
    {
        if (duty_ == duty::none) [[likely]]
            return;
        if (duty_ == duty::free)
            phl_free_handle(in_->job, outcome_);
        else
            in_->forget(outcome_);
    }

    context *in_ = nullptr;
    phl_outcome outcome_{};
    mutable duty duty_ = duty::none;
    mutable bool is_awaited_ = false; /* and counted as that */
};

/* A child that was canceled may still be running, so only one that is done needs no wait. */
template <class Result> class outcome_awaiter
{
  public:
    explicit outcome_awaiter(const untyped_child &awaited) : child_(awaited)
    {
    }

    bool await_ready()
    {
        code_ = phl_peek_result(child_.in().job, child_.outcome_, &result_, room);
        return code_ >= 0;
    }
    void await_suspend(std::coroutine_handle<> /*caller*/) const
    {
        child_.in_->step = phl_await(child_.in_->job, child_.outcome_);
    }
    Result await_resume()
    {
        context &in = *child_.in_;
        in.awaited += !std::exchange(child_.is_awaited_, true);
        if (code_ < 0 && phl_peek_result(in.job, child_.outcome_, &result_, room) < 0)
            [[unlikely]] {
            child_.duty_ = untyped_child::duty::forget_failed;
            std::rethrow_exception(in.exception_of(child_.outcome_));
        }
        if constexpr (!std::is_void_v<Result>)
            return result_.object;
    }
    outcome_awaiter awaiter_() const
    {
        return outcome_awaiter(child_);
    }

  private:
    /* A loop may have a result that nobody asks for. */
    using Bytes =
        std::conditional_t<std::is_void_v<Result>, std::array<char, PHL_RESULT_MAX>, Result>;
    static constexpr size_t room = sizeof(Bytes);
    const untyped_child &child_;
    bytes_of<Bytes> result_;
    int code_ = 0;
};

template <class Result>
task<Result> await_stored(const untyped_child &awaited, const buffer<stored<Result>> &result)
{
    co_await outcome_awaiter<void>(awaited);
    if (!result)
        co_await result;
    if constexpr (std::is_array_v<stored<Result>>)
        co_return Result(result.begin(), result.end());
    else
        co_return *result;
}
} // namespace detail

/*
 * co_await gives its result, or throws what has failed it. It may be passed to a later child. If
 * nobody awaits it, it still runs, and its failure fails the parent.
 */
template <class Result = void> class child : public detail::untyped_child
{
  public:
    using result_type = Result;
    using untyped_child::untyped_child;
    auto awaiter_() const
    {
        return detail::outcome_awaiter<Result>(*this);
    }
};

template <class Result>
requires(!detail::fits_outcome<Result>()) class child<Result> : public detail::untyped_child
{
  public:
    using result_type = Result;
    child() = default;
    child(detail::context &in, phl_outcome outcome, buffer<detail::stored<Result>> result)
        : untyped_child(in, outcome), result_(std::move(result))
    {
    }

    detail::held &record_() const
    {
        return in(), result_->record_();
    }
    task<Result> awaiter_() const
    {
        return in(), detail::await_stored<Result>(*this, *result_);
    }

  private:
    std::optional<buffer<detail::stored<Result>>> result_;
};

namespace detail
{
template <class Result>
struct handle_traits<child<Result>>
    : handle_to<stored<Result>, true, false, fits_outcome<Result>()> {
};
template <class T, uint32_t Mode>
struct handle_traits<buffer<T, Mode>>
    : handle_to<T, true, (Mode & PHL_RIGHT_MASK) != PHL_READ, false> {
};
} // namespace detail
} // namespace phl
