/*
 * Coroutines as kernels. A co_await that must wait leaves in the context what the step is to
 * return, and the next step resumes the coroutine. A coroutine that awaits another runs it within
 * the same job. The step's loop passes between the two, so that the stack does not grow.
 */
#pragma once

#include <phalanstery/cxx/context.hpp>
#include <phalanstery/cxx/frames.hpp>
#include <phalanstery/cxx/types.hpp>

#include <coroutine>
#include <optional>

namespace phl
{
template <class Result = void> class task;

namespace detail
{
/* What the promises of all tasks have in common. */
struct frame {
    std::coroutine_handle<> handle;
    frame *caller = nullptr;
    std::exception_ptr exception;

    /* NOLINTNEXTLINE(cert-dcl54-cpp,misc-new-delete-overloads): its delete takes the size */
    static void *operator new(size_t size)
    {
        return spare_frames::allocate(size);
    }
    static void operator delete(void *frame, size_t size)
    {
        spare_frames::free(frame, size);
    }

    static std::suspend_always initial_suspend() noexcept
    {
        return {};
    }
    static std::suspend_always final_suspend() noexcept
    {
        return {};
    }
    void unhandled_exception() noexcept
    {
        exception = std::current_exception();
    }

    /* Any other awaiter would resume the coroutine outside a step. */
    template <class Awaited> static auto await_transform(Awaited &&awaited)
    {
        if constexpr (requires { awaited.awaiter_(); }) {
            return awaited.awaiter_();
        } else {
            static_assert(never<Awaited>, "phl: a kernel awaits only children, buffers, tasks and "
                                          "the like. For anything else, make a phl::promise");
            return std::suspend_never{};
        }
    }
};

template <class Result> struct frame_with : frame {
    std::optional<Result> result;
    template <class Given = Result> void return_value(Given &&given)
    {
        if constexpr (std::is_convertible_v<Given, Result>)
            result.emplace(std::forward<Given>(given));
        else
            static_assert(never<Given, Result>,
                          "phl: co_return has another type than the task. Is a co_await missing?");
    }
    Result take_result()
    {
        return std::move(*result);
    }
};

template <> struct frame_with<void> : frame {
    static void return_void()
    {
    }
    static void take_result()
    {
    }
};

/* Resumes the job's coroutines. Returns what one waits for, or PHL_DONE after the outermost. */
inline phl_step resume(context &in)
{
    for (in.step = PHL_DONE; in.step == PHL_DONE;) {
        frame *resumed = in.running;
        resumed->handle.resume();
        if (!resumed->handle.done())
            continue;
        if (!resumed->caller)
            break;
        in.running = resumed->caller;
    }
    return in.step;
}

/* This runs the destructors of the locals, and so of the tasks that the kernel is awaiting. */
inline void destroy_frames(context &in) noexcept
{
    if (in.outermost)
        std::exchange(in.outermost, nullptr)->handle.destroy();
}

/* For a job that may end without another step, or before its children. */
inline void clean_up(phl_job *job) noexcept
{
    context &in = *static_cast<context *>(phl_state(job));
    const entered step(in);
    destroy_frames(in);
    in.end();
}

inline void end_coroutine(context &in) noexcept
{
    destroy_frames(in);
    if (in.awaited == in.made) [[likely]]
        in.end();
    else
        phl_set_cleanup(in.job, clean_up);
}

/* Ends the step with what `ask` returns. */
template <class Ask> struct step_awaiter {
    Ask ask;

    step_awaiter awaiter_() const
    {
        return *this;
    }
    static bool await_ready()
    {
        return false;
    }
    void await_suspend(std::coroutine_handle<> /*caller*/) const
    {
        context &in = this_context();
        in.step = ask(in.job);
    }
    static void await_resume()
    {
    }
};

template <class Ask> step_awaiter<Ask> end_step(Ask ask)
{
    return {ask};
}
} // namespace detail

/* What a coroutine returns. It begins when it is a job's kernel, or when another awaits it. */
template <class Result> class [[nodiscard("a task runs only if it is awaited or spawned")]] task
{
  public:
    struct promise_type : detail::frame_with<Result> {
        task get_return_object()
        {
            this->handle = std::coroutine_handle<promise_type>::from_promise(*this);
            return task(this);
        }
    };

    task(task && other) noexcept : frame_(other.release_())
    {
    }
    task &operator=(task other) noexcept
    {
        std::swap(frame_, other.frame_);
        return *this;
    }
    ~task()
    {
        if (frame_)
            frame_->handle.destroy();
    }

    promise_type *release_() noexcept
    {
        return std::exchange(frame_, nullptr);
    }

    task awaiter_()
    {
        if (!frame_)
            detail::fail(EINVAL, "the task has been awaited already, or moved from");
        return std::move(*this);
    }
    static bool await_ready()
    {
        return false;
    }
    void await_suspend(std::coroutine_handle<> /*caller*/)
    {
        frame_->caller = std::exchange(detail::this_context().running, frame_);
    }
    Result await_resume()
    {
        if (frame_->exception)
            std::rethrow_exception(frame_->exception);
        return frame_->take_result();
    }

  private:
    explicit task(promise_type * frame) : frame_(frame)
    {
    }
    promise_type *frame_;
};
} // namespace phl
