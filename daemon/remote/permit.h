/*
 * Sharing the cores with host threads that have none: those that overstay, and those of blocking
 * kernels. Such a thread stops every few milliseconds of computing (host/cpu_timer.h). Its *permit*
 * is then a task of its flow. The worker that takes it lets the thread go on, and leaves its own
 * core idle for as long as the thread has last computed, or until it stops again. So these threads
 * get no more of the machine than their flows' share, and one that sleeps costs nothing.
 */
#pragma once

#include "daemon/runtime/task/scheduler.h"

struct host;
struct cpu_slot;

/* It is under the host's mutex. */
struct permit {
    struct call_task call;
    struct task model; /* the thread's loan */
    struct host *host;
    bool is_in_use;  /* it is queued, or a worker waits for the thread */
    uint64_t waited; /* by its last worker. What the thread has computed beyond that is unpaid */

    /* If that worker left for an urgent task: its CPU slot, when, and the `taken_until` that it
     * set. */
    struct cpu_slot *cpu_slot;
    uint64_t left_at, until;
};

/* All but the last are under the mutex. */

/* That thread is through. The next worker that serves its scheduler charges what is unpaid. */
void permit_note_return(struct host *host, unsigned index);
void permits_charge(struct host *host, unsigned scheduler);

/* Queues that thread's permit if it has stopped for one. */
void permit_queue_if_due(struct host *host, unsigned index);

/*
 * Precedes taking the core from that thread. Returns whether this worker holds the permit, and so
 * calls the next function.
 */
bool permit_take(struct host *host, unsigned index);

/* If it `preempts`, the worker stays until the thread has stopped, within the usual bounds. */
void permit_return(struct host *host, unsigned index, bool preempts);
