/*
 * A work-stealing deque of fixed size, after Chase and Lev. Its owner pushes and pops at the
 * bottom, and anyone, the owner too, takes from the top. The positions only grow, but for the
 * moment in which a pop lowers `bottom` to claim the newest job.
 */
#pragma once

#include "daemon/base/hints.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct task;

enum {
    DEQUE_SIZE = 1 << 13
};

/* All zeros is empty. */
struct deque {
    alignas(64) _Atomic int64_t top;
    _Atomic int64_t bottom;
    alignas(64) _Atomic(struct task *) jobs[DEQUE_SIZE];
};

/* Exact for the owner when it is 0 or less. A hint otherwise. */
static inline int64_t deque_length(struct deque *deque)
{
    return atomic_load_explicit(&deque->bottom, memory_order_relaxed) -
           atomic_load_explicit(&deque->top, memory_order_relaxed);
}

/* False if it is full. */
static inline bool deque_push(struct deque *deque, struct task *task)
{
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed);
    /* Acquire: a thief has read a slot before this reuses it. */
    if (bottom - atomic_load_explicit(&deque->top, memory_order_acquire) >= DEQUE_SIZE)
        return false;
    atomic_store_explicit(&deque->jobs[bottom & (DEQUE_SIZE - 1)], task, memory_order_relaxed);
    /* Release: a thief that sees the new bottom sees the slot and the job. */
    atomic_store_explicit(&deque->bottom, bottom + 1, memory_order_release);
    return true;
}

/* The newest job, or NULL. */
static inline struct task *deque_pop(struct deque *deque)
{
    if (deque_length(deque) <= 0)
        return NULL;
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed) - 1;
    /* Sequentially consistent: either a thief sees this claim, or the load sees the thief's. */
    atomic_store(&deque->bottom, bottom);
    int64_t top = atomic_load(&deque->top);
    struct task *task =
        atomic_load_explicit(&deque->jobs[bottom & (DEQUE_SIZE - 1)], memory_order_relaxed);
    if (likely(top < bottom))
        return task;
    if (top > bottom || !atomic_compare_exchange_strong(&deque->top, &top, top + 1))
        task = NULL;
    atomic_store_explicit(&deque->bottom, bottom + 1, memory_order_release);
    return task;
}

/* The oldest job, or NULL if there is none. */
static inline struct task *deque_take(struct deque *deque)
{
    int64_t top = atomic_load(&deque->top);
    while (top < atomic_load(&deque->bottom)) {
        struct task *task =
            atomic_load_explicit(&deque->jobs[top & (DEQUE_SIZE - 1)], memory_order_relaxed);
        if (atomic_compare_exchange_strong(&deque->top, &top, top + 1))
            return task;
    }
    return NULL;
}
