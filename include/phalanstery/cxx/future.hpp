/* A program's handle on a job's outcome and result. */
#pragma once

#include <phalanstery/cxx/value.hpp>

namespace phl
{
/* It may be passed to a later job. The job goes on if this is destroyed. */
template <class Result = void> class future
{
    static constexpr bool is_stored = !detail::fits_outcome<Result>();
    struct nothing {
    };

  public:
    using holder_ = std::conditional_t<is_stored, phl::value<detail::stored<Result>>, nothing>;

    future() = default;
    explicit future(phl_outcome outcome, holder_ result = {})
        : outcome_(outcome), result_(std::move(result))
    {
    }
    future(future &&other) noexcept
        : outcome_(std::exchange(other.outcome_, {})), result_(std::move(other.result_))
    {
    }
    future &operator=(future other) noexcept
    {
        using std::swap;
        swap(outcome_, other.outcome_);
        swap(result_, other.result_);
        return *this;
    }
    ~future()
    {
        if (outcome_.bits)
            phl_outcome_free(outcome_);
    }

    phl_outcome handle() const
    {
        if (!outcome_.bits) [[unlikely]]
            detail::fail(ESTALE, "the future is empty, or has been moved from");
        return outcome_;
    }

    /* Waits, and gives the result or throws the job's error. It can be called again. */
    Result get() const
    {
        detail::result_room<Result> bytes;
        if (const int code = phl_result(handle(), &bytes, sizeof bytes); code < 0)
            detail::throw_for(outcome_, code);
        if constexpr (std::is_same_v<Result, std::string>) {
            const auto text = result_.read();
            return {text.begin(), text.end()};
        } else if constexpr (is_stored) {
            return result_.get();
        } else if constexpr (!std::is_void_v<Result>) {
            return bytes.object;
        }
    }

    /* Whether it has ended, in whatever way. An error that these find counts as seen. */
    bool ready() const
    {
        return detail::check(phl_poll(handle())) != PHL_PENDING;
    }
    template <class Count, class Unit> bool wait_for(std::chrono::duration<Count, Unit> time) const
    {
        return detail::check(phl_wait(handle(), detail::nanoseconds_in(time))) != PHL_PENDING;
    }

    /* Returns false if it had ended already. */
    bool cancel() const
    {
        return detail::check(phl_cancel(handle())) != PHL_AFTER_END;
    }

    phl_id id() const
    {
        phl_id found = 0;
        detail::check(phl_outcome_id(handle(), &found));
        return found;
    }

    /* The value that holds a vector, a string or a result of over 32 bytes. */
    const holder_ &value() const requires is_stored
    {
        return result_;
    }

  private:
    phl_outcome outcome_{};
    [[no_unique_address]] holder_ result_;
};

template <class Result>
struct detail::handle_traits<future<Result>>
    : detail::handle_to<detail::stored<Result>, false, false, detail::fits_outcome<Result>()> {
};
} // namespace phl
