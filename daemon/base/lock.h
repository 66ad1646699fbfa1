/* A spin lock, for sections of a few instructions. All zeros is unlocked. */
#pragma once

#include "daemon/base/hints.h"
#include "daemon/base/invariant.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    LOCK_SPINS = 256
};

struct lock {
    atomic_bool held;
};

static inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/*
 * Spins at first, and then yields: clients share the cores with the workers, so the lock's holder
 * may be waiting for this very core.
 */
static inline void lock_back_off(unsigned *tries)
{
    if (++*tries < LOCK_SPINS)
        cpu_relax();
    else
        sched_yield();
}

static inline bool lock_try(struct lock *lock)
{
    return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

OWN_PATH __attribute__((unused)) static void lock_wait(struct lock *lock)
{
    unsigned tries = 0;
    do {
        while (atomic_load_explicit(&lock->held, memory_order_relaxed))
            lock_back_off(&tries);
    } while (!lock_try(lock));
}

static inline void lock_take(struct lock *lock)
{
    if (unlikely(!lock_try(lock)))
        lock_wait(lock);
}

/* Whether any thread holds it. For assertions. */
static inline bool lock_is_held(struct lock *lock)
{
    return atomic_load_explicit(&lock->held, memory_order_relaxed);
}

/* Unlocks. This is the last access to the lock's memory, so the next holder may free it. */
static inline void lock_drop(struct lock *lock)
{
    debug_assert(lock_is_held(lock));
    atomic_store_explicit(&lock->held, false, memory_order_release);
}
