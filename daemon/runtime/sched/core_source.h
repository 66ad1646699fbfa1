/*
 * A host has no cores of its own. Its schedulers ask the daemon for them through this interface,
 * and run on those that it lends.
 *
 * No task waits for ever: each request is followed by a thread's arrival as soon as the host has
 * room for one, and each arrival lets the pool ask again.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Describes the tasks that wait, so that the daemon can rank them with its own. */
struct core_request {
    uint16_t count;
    int8_t priority;
    uint8_t node; /* as in struct placement */
    uint8_t yielded;
};

struct core_source {
    /* Asks for cores. Any thread may call it. */
    void (*ask)(struct core_source *source, struct core_request request);
    /* Reports that this thread has found no task for `idle_ns`. The source may then recall it. */
    void (*idling)(struct core_source *source, uint64_t now, uint64_t idle_ns);
};

enum {
    RECALL_SOON = 1,    /* the thread starts no further task, but may run its first */
    RECALL_AT_ONCE = 3, /* it does not even start its first task, or one that it has taken */
};

/* The terms on which a thread has its core. */
struct lent_core {
    const _Atomic uint32_t *recall; /* 0, RECALL_SOON or RECALL_AT_ONCE */
    uint8_t node;                   /* as in the request that it was lent for */
    bool is_leaving;                /* the thread will run no further task on it */
    bool declined; /* the thread has left tasks to a fast worker, or to another core */
};
