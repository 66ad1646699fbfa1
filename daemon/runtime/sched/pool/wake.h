#pragma once

#include "daemon/runtime/sched/pool/state.h"

/* The states of a worker's `sleep` word. */
enum {
    AWAKE,
    WAKEABLE, /* asleep, and to be woken for any task */
    WATCHING, /* in a nap that a new task does not end */
};

bool pool_has_shared_task(struct pool *pool);
bool pool_has_task_in_deque(struct pool *pool);
bool pool_has_task(struct pool *pool);

/*
 * The index of the worker on this thread's core, or any. The event loop is about to sleep, so its
 * core is the one that no client is on.
 */
unsigned pool_worker_here(const struct pool *pool);

bool rouse(struct worker *worker, uint32_t from);

void idle_wake(struct worker *worker);

void idle_wake_one(struct pool *pool);

/* False if no worker on that node sleeps and can be woken. */
bool idle_wake_on(struct pool *pool, unsigned node);

/* In a host: asks for cores for the tasks that wait. Returns false if there are none. */
bool idle_ask_for_cores(struct pool *pool);

/* There is a job that any worker could take. */
static inline void idle_offer_work(struct pool *pool)
{
    if (atomic_load(&pool->wakeable) > 0 && atomic_load(&pool->searching) <= 0)
        idle_wake_one(pool);
}

void pool_interrupt_one(struct pool *pool);
