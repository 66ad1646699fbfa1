/*
 * What ties an outcome to others. Jobs keep no such records, so they are read on demand while the
 * workers go on. One thread at a time may call these, with a reference to the outcome.
 *
 * - Who is in a queue is read from the tickets. A ticket's mark has its queue, its epoch and its
 *   progress in one atomic word, and stays true after the job has ended and the value has gone. So
 *   a queue needs no list of its readers.
 * - A dependency is read from the copy of its id in the dependent.
 * - What a job waits for now is read from the job itself, of which the caller takes control for
 *   that moment if it is parked.
 *
 * The daemon only reports links. The `phalanstery` command joins them, to find roots, cycles and
 * critical paths in its own time and memory.
 */
#pragma once

#include "daemon/runtime/job/job.h"
#include "daemon/runtime/value/access.h"

enum {
    LINKS_MAX = 4096
};

struct blocker {
    uint32_t by; /* this and the next two are as in phl_blocker */
    uint32_t access;
    uint64_t subject;
    struct queue_holders holders; /* what the subject is, or who is ahead in the queue */
};

struct ticket_info {
    uint64_t stamp;
    uint32_t access;
    bool released;
};

/* A count may exceed LINKS_MAX, and then the rest are missing from its array. */
struct links {
    size_t after_count, ticket_count, blocker_count;
    size_t effort;  /* how many tickets and outcomes were looked at */
    bool needs_any; /* it goes on with the first of its several blockers */
    phl_id after[LINKS_MAX];
    struct ticket_info tickets[LINKS_MAX];
    struct blocker blockers[LINKS_MAX];
};

/* Collects what the outcome waits for now, and with `all` its dependencies and tickets too. */
void links_collect(struct links *links, struct outcome *outcome, bool all);

/* Like links_collect(), for a job that the caller controls. */
void links_collect_controlled(struct links *links, struct job *job, bool all);

/* How many of `count` links are in their array. */
static inline size_t links_present(size_t count)
{
    return count < LINKS_MAX ? count : LINKS_MAX;
}

/* Says in words what the first few blockers are. */
void links_explain(const struct links *links, char *text, size_t size);
