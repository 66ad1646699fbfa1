/* Deadlines, in nanoseconds on the monotonic clock, and bounded spinning. */
#pragma once

#include <phalanstery/job.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#define NEVER INT64_MAX
#define SECOND INT64_C(1000000000)

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec clock_timespec(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

/*
 * Returns the deadline for a timeout from now. PHL_FOREVER gives NEVER, and any other negative
 * timeout counts as 0.
 */
static inline int64_t deadline_after(int64_t timeout)
{
    if (timeout == PHL_FOREVER)
        return NEVER;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    return timeout < NEVER - now ? now + (timeout > 0 ? timeout : 0) : NEVER;
}

static inline bool deadline_passed(int64_t deadline)
{
    return deadline != NEVER && clock_read(CLOCK_MONOTONIC) >= deadline;
}

static inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/*
 * Spins until the word is no longer `old`, for about `duration` at most. It reads the clock only
 * after a first round of loads, because the word often changes sooner than that.
 */
static inline void spin_while(_Atomic uint64_t *word, uint64_t old, int64_t duration)
{
    enum {
        LOADS = 32
    };
    int64_t deadline = NEVER;
    do {
        for (int i = 0; i < LOADS; i++) {
            if (atomic_load_explicit(word, memory_order_relaxed) != old)
                return;
            cpu_relax();
        }
        if (deadline == NEVER)
            deadline = deadline_after(duration);
    } while (!deadline_passed(deadline));
}
