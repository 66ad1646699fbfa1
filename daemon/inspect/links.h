/*
 * What ties an outcome to others, read on demand while workers go on. All of it is for one thread
 * at a time, which has a reference to the outcome.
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
    struct obstacle obstacle; /* who that is, for an outcome or a queue */
};

struct placed_ticket {
    uint64_t mark;
    uint32_t access;
    bool released;
};

/* A count may be past LINKS_MAX, and then the rest are missing. */
struct links {
    size_t after_count, ticket_count, blocker_count;
    size_t effort; /* how many tickets and outcomes were looked at */
    phl_id after[LINKS_MAX];
    struct placed_ticket tickets[LINKS_MAX];
    struct blocker blockers[LINKS_MAX];
};

/* Finds what it waits for now, and with `all` its dependencies and tickets too. */
void links_collect(struct links *links, struct outcome *outcome, bool all);

/* The same for a job whose owner the caller is. */
void links_collect_owned(struct links *links, struct job *job, bool all);

static inline size_t links_present(size_t count)
{
    return count < LINKS_MAX ? count : LINKS_MAX;
}

/* Says in words what the first few blockers are. */
void links_explain(const struct links *links, char *text, size_t size);
