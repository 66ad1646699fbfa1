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
        if (duty_ != duty::forget_failed) /* that is excused, and its error may be passing on */
            phl_drop(in().job, outcome_);
        *this = {};
    }

    bool is_done_() const
    {
        return phl_poll_outcome(in().job, outcome_) == PHL_DONE;
    }

    /* Its state. The caller must then throw this failure, or one that stands for it. */
    int peek_() const
    {
        const int state = phl_peek(in().job, outcome_);
        if (state > PHL_DONE)
            duty_ = duty::forget_failed;
        return state;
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

/*
 * Only await_resume() may peek, since that excuses the child. GCC waits for both children of
 * `co_await a + co_await b` first, and never resumes the second if the first throws.
 */
template <class Result> class outcome_awaiter
{
  public:
    explicit outcome_awaiter(const untyped_child &awaited) : child_(awaited)
    {
    }

    /* A child that was canceled may still be running, so only one that is done needs no wait. */
    bool await_ready() const
    {
        return child_.is_done_();
    }
    void await_suspend(std::coroutine_handle<> /*caller*/) const
    {
        child_.in_->step = phl_await(child_.in_->job, child_.outcome_);
    }
    Result await_resume() const
    {
        result_room<Result> result;
        context &in = *child_.in_;
        in.awaited += !std::exchange(child_.is_awaited_, true);
        if (phl_peek_result(in.job, child_.outcome_, &result, sizeof result) < 0) [[unlikely]] {
            child_.duty_ = untyped_child::duty::forget_failed;
            std::rethrow_exception(in.exception_of(child_.outcome_));
        }
        if constexpr (!std::is_void_v<Result>)
            return result.object;
    }
    outcome_awaiter awaiter_() const
    {
        return *this;
    }

  private:
    const untyped_child &child_;
};

/* Waits for a child to stop, and does not look at how it has ended. */
inline auto stopped(phl_outcome outcome)
{
    return end_step([outcome](phl_job *job) { return phl_await(job, outcome); });
}

/* For a result that is in a buffer, which takes a second wait. */
template <class Result> class stored_awaiter
{
  public:
    stored_awaiter(const untyped_child &awaited, const buffer<stored<Result>> &result)
        : child_(awaited), result_(result), waits_(wait(awaited, result))
    {
    }

    static bool await_ready()
    {
        return false;
    }
    void await_suspend(std::coroutine_handle<> caller)
    {
        waits_.await_suspend(caller);
    }
    Result await_resume()
    {
        waits_.await_resume();
        outcome_awaiter<void>(child_).await_resume();
        if constexpr (std::is_array_v<stored<Result>>)
            return Result(result_.begin(), result_.end());
        else
            return *result_;
    }

  private:
    static task<> wait(const untyped_child &awaited, const untyped_buffer &result)
    {
        if (!awaited.is_done_())
            co_await stopped(awaited.handle());
        if (awaited.is_done_() && !result)
            co_await result;
    }

    const untyped_child &child_;
    const buffer<stored<Result>> &result_;
    task<> waits_;
};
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
    auto awaiter_() const
    {
        return in(), detail::stored_awaiter<Result>(*this, *result_);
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
