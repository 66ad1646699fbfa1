/*
 * Each thread's worklist.
 *
 * Settling an outcome or retiring a ticket runs no dependent. It *defers* what is due to this list,
 * often under a lock, and the thread runs the list once it holds no lock. So an error passes down a
 * million jobs in constant stack.
 *
 * Whoever calls into the runtime from outside calls defer_run() afterwards.
 */
#pragma once

#include "daemon/base/hints.h"
#include "daemon/base/invariant.h"

#include <stdbool.h>
#include <stddef.h>

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct work;
typedef void work_fn(struct work *work);

/* Until the work is deferred, `next` may link it into another list. */
struct work {
    struct work *next;
    work_fn *run;
};

struct worklist {
    struct work *first, *last;
    bool running;
    unsigned locks_held; /* see worklist_forbid() */
};

extern _Thread_local struct worklist worklist;

static inline void worklist_append(struct worklist *list, struct work *work)
{
    work->next = NULL;
    if (list->first)
        list->last->next = work;
    else
        list->first = work;
    list->last = work;
}

static inline void defer(struct work *work)
{
    worklist_append(&worklist, work);
}

/*
 * These two bracket a lock that deferred work may take, so that a checked build can assert that the
 * list never runs under it.
 */
static inline void worklist_forbid(void)
{
    if (CHECKS_ARE_ON)
        worklist.locks_held++;
}

static inline void worklist_allow(void)
{
    if (CHECKS_ARE_ON)
        worklist.locks_held--;
}

/* The slow path of defer_run(). */
void defer_drain(void);

/* Runs the list until it is empty, unless a caller up the stack is doing so. */
static inline void defer_run(void)
{
    debug_assert(worklist.running || worklist.locks_held == 0);
    if (unlikely(worklist.first) && !worklist.running)
        defer_drain();
}
