/*
 * A host has no cores of its own. Its schedulers ask for them, and run on those that are lent.
 *
 * No task is stranded, because each request is followed by a thread's arrival as soon as the host
 * has room for one, and each arrival lets the pool ask again.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Describes the tasks that wait, so that the daemon can rank them with its own. */
struct core_request {
    uint16_t count;
    int8_t priority;
    uint8_t node; /* as in a place */
    uint8_t yielded;
};

struct core_source {
    /* From any thread. */
    void (*ask)(struct core_source *source, struct core_request request);
    /* This thread has looked for a task for so long. It may recall itself. */
    void (*idling)(struct core_source *source, uint64_t now, uint64_t idle_ns);
};

enum {
    RECALL_SOON = 1,    /* the thread runs no further task, unless it has yet to run any */
    RECALL_AT_ONCE = 3, /* nor one that it has just taken, or its first */
};

/* The terms on which a thread has its core. */
struct lent_core {
    const _Atomic uint32_t *recall; /* 0, or one of those */
    uint8_t node;                   /* as in the request that it was lent for */
    bool is_leaving;                /* the thread will run no further task on it */
    bool declined; /* the thread has left tasks to a fast one, or to another core */
};
