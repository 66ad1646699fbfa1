/*
 * A stay says that a host keeps something of a job between its steps, so that the job cannot go on
 * without that host. A job that takes one step and leaves nothing behind never has one.
 *
 * The job's owner begins and ends its stay. The job's children read it, and end before it does.
 */
#pragma once

#include "daemon/plugin/promise.h"

#include <sys/queue.h>

struct stay {
    struct job *job;
    struct host *host;
    uint64_t guest; /* 0 before its first step has returned, and after its last if that frees it */
    LIST_ENTRY(stay) link;
};

/* Those of one host. */
struct stays {
    pthread_mutex_t mutex;
    LIST_HEAD(, stay) list;
    bool closed;
};

/* A fenced kernel's state is in its host, and this is the state that the core gives its jobs. */
struct stay_slot {
    struct stay *stay; /* or NULL */
};

static inline struct stay *stay_of(const struct job *job)
{
    return ((const struct stay_slot *)job_state(job))->stay;
}

/* 0, -ENOMEM, or -EOWNERDEAD after stays_close(). */
int stay_begin(struct stays *stays, struct job *job, struct host *host);
void stay_end(struct stays *stays, struct job *job);

bool stays_include(struct stays *stays, const struct job *job);

/* Fails their jobs, whose owners then end them. */
void stays_close(struct stays *stays, fault_maker *blame, void *context);
