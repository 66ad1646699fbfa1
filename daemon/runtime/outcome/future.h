/* A future is an outcome that is no job. It lives in the slabs as jobs do, so listings find it. */
#pragma once

#include "daemon/runtime/outcome/outcome.h"

/* Which outcome it is, and whose. */
struct provenance {
    phl_id id;
    phl_id parent; /* the job that made it, or 0 */
    uint32_t uid, pid;
    const char *kernel; /* of that job, or NULL */
    uint64_t owner;     /* the number of the session that made it, or 0 */
};

struct future {
    struct outcome outcome;
    phl_id parent_id;
    uint64_t owner;
    uint32_t pid;
    uint32_t cache_lines;
};

static inline struct future *future_of(struct outcome *outcome)
{
    return container_of(outcome, struct future, outcome);
}

/* `size` bytes that begin with a future and go on with zeros, or NULL. Nothing can find it yet. */
void *future_alloc(size_t size, const struct outcome_type *type, struct provenance from);

/* Gives it its first reference. From now on, listings look at it. */
struct outcome *future_launch(struct future *future);

/* The `free` of every future's type. */
void future_free(struct outcome *outcome);

/* Pending outcomes that are nothing more, to be finished from outside. NULL without memory. */
struct outcome *future_new_external(struct provenance from);
struct outcome *future_new_promise(struct provenance from);
