/*
 * A work-stealing deque of fixed size, after Chase and Lev. One worker pushes and pops at the
 * bottom, and any thread, that worker too, takes from the top. The positions only grow, except for
 * the moment in which a pop lowers `bottom` to claim the newest task.
 *
 * tests/models/deque.pml checks the memory orders.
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
    alignas(64) _Atomic(struct task *) tasks[DEQUE_SIZE];
};

/* The length is only a hint, except that the deque's worker can trust one of 0 or less. */
static inline int64_t deque_length(struct deque *deque)
{
    return atomic_load_explicit(&deque->bottom, memory_order_relaxed) -
           atomic_load_explicit(&deque->top, memory_order_relaxed);
}

/* Returns false if the deque is full. */
static inline bool deque_push(struct deque *deque, struct task *task)
{
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed);
    /* Acquire: a thief has read a slot before this reuses it. */
    if (bottom - atomic_load_explicit(&deque->top, memory_order_acquire) >= DEQUE_SIZE)
        return false;
    atomic_store_explicit(&deque->tasks[bottom & (DEQUE_SIZE - 1)], task, memory_order_relaxed);
    /* Release: a thief that sees the new bottom sees the slot and the task. */
    atomic_store_explicit(&deque->bottom, bottom + 1, memory_order_release);
    return true;
}

/* Removes and returns the newest task, or NULL. */
static inline struct task *deque_pop(struct deque *deque)
{
    if (deque_length(deque) <= 0)
        return NULL;
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed) - 1;
    /* Sequentially consistent: either a thief sees this claim, or the load sees the thief's. */
    atomic_store(&deque->bottom, bottom);
    int64_t top = atomic_load(&deque->top);
    struct task *task =
        atomic_load_explicit(&deque->tasks[bottom & (DEQUE_SIZE - 1)], memory_order_relaxed);
    if (likely(top < bottom))
        return task;
    if (top > bottom || !atomic_compare_exchange_strong(&deque->top, &top, top + 1))
        task = NULL;
    atomic_store_explicit(&deque->bottom, bottom + 1, memory_order_release);
    return task;
}

/* Removes and returns the oldest task, or NULL. */
static inline struct task *deque_take(struct deque *deque)
{
    int64_t top = atomic_load(&deque->top);
    while (top < atomic_load(&deque->bottom)) {
        struct task *task =
            atomic_load_explicit(&deque->tasks[top & (DEQUE_SIZE - 1)], memory_order_relaxed);
        if (atomic_compare_exchange_strong(&deque->top, &top, top + 1))
            return task;
    }
    return NULL;
}
