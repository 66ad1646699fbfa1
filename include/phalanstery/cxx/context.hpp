/*
 * What this layer keeps for a job while its kernel runs: where its buffers are, and the exceptions
 * of its children. A coroutine's context is in its job's state, and any other is on the stack.
 *
 * A job's error has only a code, a message and an origin. But children run in their parent's
 * process, so one that throws also leaves the exception with its *collector*, the nearest ancestor
 * that is a coroutine, which finds it again by the origin. Only `inbox` is shared between threads.
 */
#pragma once

#include <phalanstery/cxx/error.hpp>
#include <phalanstery/cxx/held.hpp>
#include <phalanstery/parallel.h>

#include <atomic>
#include <cstddef>
#include <exception>
#include <map>
#include <utility>

namespace phl
{
namespace detail
{
struct thrown {
    thrown *next;
    phl_id origin;
    std::exception_ptr exception;
};

/* The part of a context that few jobs need. */
struct extras {
    further_buffers buffers;
    std::map<phl_id, std::exception_ptr> exceptions;

    /* What a co_await threw last. If that leaves the kernel, the job fails as this outcome. */
    thrown last{};
    phl_outcome last_outcome{};
    bool owns_last_outcome = false;
};

struct frame;

/* All zeros is a context that has not begun. */
struct context {
    phl_job *job;
    context *collector;
    held *accesses;
    extras *more;
    thrown *inbox;
    frame *outermost, *running; /* the kernel's coroutine and the innermost, or null */
    uint32_t access_count;
    phl_step step;          /* what a co_await has asked for */
    uint64_t made, awaited; /* its children, and those that a co_await has seen stop */

    extras &extra()
    {
        return *(more ? more : more = new extras);
    }

    /* The job's end frees its handles, so only one that makes many needs to do so itself. */
    bool frees_handles() const
    {
        return made > 64;
    }

    /* The buffer that has those bytes, or null. One that may only seem to have them comes last. */
    held *find(const void *first, size_t bytes) const
    {
        held *with_gaps = nullptr;
        for (held *next = accesses; next != accesses + access_count; next++) {
            if (next->may_have_moved || !next->contains(first, bytes))
                continue;
            if (!next->has_gaps || next->data == first)
                return next;
            with_gaps = next;
        }
        return with_gaps || !more ? with_gaps : more->buffers.find(first, bytes);
    }

    void locate(held &buffer, void *data, size_t size, bool has_gaps = false)
    {
        if (more) [[unlikely]]
            more->buffers.remove(buffer);
        /* One by one, since a wide copy of narrow stores stalls the processor. */
        buffer.data = static_cast<std::byte *>(data);
        buffer.size = size;
        buffer.has_gaps = has_gaps;
        buffer.is_lent = buffer.may_have_moved = false;
        if (buffer.index >= access_count && size > 0) [[unlikely]]
            extra().buffers.add(buffer);
    }

    /* For a buffer that a child gets whole, and can resize or take. */
    void let_move(held &buffer)
    {
        if (!buffer.data || buffer.has_gaps || buffer.may_have_moved)
            return;
        extra().buffers.moved.push_back(&buffer);
        more->buffers.remove(buffer);
        buffer.may_have_moved = true;
    }

    /* From any thread. Without memory the exception is lost, and its message still arrives. */
    void deliver(phl_id origin, const std::exception_ptr &exception) noexcept
    {
        const std::atomic_ref<thrown *> first(inbox);
        auto *item = new (std::nothrow) thrown{first.load(), origin, exception};
        while (item && !first.compare_exchange_weak(item->next, item))
            continue;
    }

    /* Calls `take` for each exception in the inbox, and empties that. */
    template <class Take> void drain(Take take)
    {
        for (thrown *next = std::atomic_ref(inbox).exchange(nullptr); next;) {
            const std::unique_ptr<thrown> item(next);
            next = item->next;
            take(item->origin, item->exception);
        }
    }

    /* Nobody will ask for the exceptions of children that are ignored, so the oldest make room. */
    [[gnu::cold, gnu::noinline]] void collect()
    {
        constexpr size_t most = 16384;
        auto &all = extra().exceptions;
        drain([&](phl_id origin, const std::exception_ptr &exception) { all[origin] = exception; });
        while (all.size() > most)
            all.erase(all.begin());
    }

    /* What has failed a child, a promise or a timer. The caller is about to throw it. */
    [[gnu::cold, gnu::noinline]] std::exception_ptr exception_of(phl_outcome outcome)
    {
        const int code = phl_peek_result(job, outcome, nullptr, 0);
        const char *kernel = nullptr;
        const phl_id origin = phl_peek_origin(job, outcome, &kernel);
        const char *message = phl_peek_message(job, outcome);
        if (!message)
            fail(code, "the kernel awaited an outcome that it does not have");
        collect();
        extras &kept = *more;
        if (const auto found = kept.exceptions.find(origin); found != kept.exceptions.end())
            kept.last = {nullptr, origin, found->second};
        else if (!kept.last.exception || kept.last.origin != origin)
            kept.last = {nullptr, origin,
                         std::make_exception_ptr(error(code, message, origin, kernel))};
        if (std::exchange(kept.owns_last_outcome, false))
            phl_free_handle(job, kept.last_outcome);
        kept.last_outcome = outcome;
        return kept.last.exception;
    }

    /* After exception_of(): frees a handle and any exception, now or once that is not the last. */
    [[gnu::cold, gnu::noinline]] void forget(phl_outcome outcome) noexcept
    {
        if (more)
            more->exceptions.erase(phl_peek_origin(job, outcome, nullptr));
        if (more && more->last_outcome.bits == outcome.bits)
            more->owns_last_outcome = true;
        else
            phl_free_handle(job, outcome);
    }

    /* Ends the job with an exception that has left its kernel. */
    [[gnu::cold, gnu::noinline]] phl_step fail_with(const std::exception_ptr &exception) noexcept
    {
        const bool is_passed_on = more && more->last.exception == exception;
        if (collector)
            collector->deliver(is_passed_on ? more->last.origin : phl_job_id(job), exception);
        if (is_passed_on)
            return phl_fail_as(job, more->last_outcome);
        return phl_detail::guarded(
            [&]() -> int { std::rethrow_exception(exception); },
            [&](int code, const char *what) { return phl_fail(job, code, "%s", what); });
    }

    /* What no co_await has thrown fails this job too, and so passes to its collector. */
    [[gnu::cold, gnu::noinline]] void pass_on_and_free() noexcept
    {
        const auto pass_on = [&](phl_id origin, const std::exception_ptr &exception) {
            if (collector)
                collector->deliver(origin, exception);
        };
        drain(pass_on);
        if (const std::unique_ptr<extras> kept{std::exchange(more, nullptr)})
            for (const auto &[origin, exception] : kept->exceptions)
                pass_on(origin, exception);
    }

    /* No descendant may still be running if this is a collector. */
    void end() noexcept
    {
        if (more || inbox) [[unlikely]]
            pass_on_and_free();
    }
};

inline constinit thread_local context *running_context = nullptr;
inline constinit thread_local phl_chunk *running_chunk = nullptr; /* of a loop, in place of that */

/* Makes a context this thread's for one step. */
struct entered {
    explicit entered(context &in)
    {
        running_context = &in;
    }
    entered(const entered &) = delete;
    ~entered()
    {
        running_context = nullptr;
    }
};

inline context &this_context()
{
    context *found = running_context;
    if (!found) [[unlikely]]
        fail(EPERM, "only a kernel can do this, on its own thread and outside a loop's function");
    return *found;
}
} // namespace detail

/* The running job, for the calls of the C API such as phl_log(). */
inline phl_job *this_job()
{
    return detail::this_context().job;
}

/* Whether the running job was canceled or has timed out. A long computation should then return. */
inline bool canceled()
{
    if (detail::running_chunk)
        return phl_chunk_stopping(detail::running_chunk) != 0;
    return phl_canceled(this_job()) != 0;
}
} // namespace phl
