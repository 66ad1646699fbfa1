/*
 * Waking the workers that sleep in idle.c. In a host, asking for cores takes the place of that. Any
 * thread may call these.
 *
 * A sleeper announces its sleep and then looks for tasks once more. Whoever adds a task stores it
 * and then looks for a sleeper. Both use sequential consistency, so at least one sees the other.
 * tests/models/idle.pml checks this protocol.
 */
#pragma once

#include "daemon/runtime/sched/pool/state.h"

/* The states of a worker's `sleep` word. */
enum {
    AWAKE,
    WAKEABLE, /* asleep, and to be woken for any task */
    WATCHING, /* in a nap that a new task does not end */
};

/* Whether a task waits in the fair queue, in a deque, or in either. */
bool pool_has_shared_task(struct pool *pool);
bool pool_has_task_in_deque(struct pool *pool);
bool pool_has_task(struct pool *pool);

/*
 * The index of the worker on this thread's core, or else 0. That worker is the best to wake: the
 * event loop is about to sleep, so its core is one that no client is on.
 */
unsigned pool_worker_here(const struct pool *pool);

/* If the worker's `sleep` is `from`, makes it AWAKE and searching, and returns true. */
bool pool_mark_awake(struct worker *worker, uint32_t from);

/* Wakes that worker if it is WAKEABLE. */
void pool_wake_worker(struct worker *worker);

/* Wakes one WAKEABLE worker, if there is any. In a host it asks for cores, if it may. */
void pool_wake_one(struct pool *pool);

/* Wakes a WAKEABLE worker on that NUMA node. Returns false if there is none. */
bool pool_wake_on_node(struct pool *pool, unsigned node);

/* In a host: asks for cores for the tasks that wait. Returns false if there are none. */
bool pool_send_core_requests(struct pool *pool);

/* Follows the adding of a task that any worker could take. Wakes one unless one is searching. */
static inline void pool_offer_work(struct pool *pool)
{
    if (atomic_load(&pool->wakeable) > 0 && atomic_load(&pool->searching) <= 0)
        pool_wake_one(pool);
}

/* If no worker is free, interrupts one that is in a long task, by preference on this core. */
void pool_interrupt_one(struct pool *pool);
