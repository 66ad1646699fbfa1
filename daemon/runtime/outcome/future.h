/*
 * A future is an outcome that is not a job: a composite, a timer, a promise, a lease and so on.
 * Each kind embeds this struct. Futures live in the slabs as jobs do, so listings find them.
 */
#pragma once

#include "daemon/runtime/outcome/outcome.h"

/* A new future's id, and who has made it. */
struct future_spec {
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

/*
 * Allocates `size` bytes that begin with a future and go on with zeros. Nothing can find it before
 * future_launch(). Returns NULL without memory.
 */
void *future_alloc(size_t size, const struct outcome_type *type, struct future_spec spec);

/* Returns the future's first reference. From now on, listings can find it. */
struct outcome *future_launch(struct future *future);

/* The `free` of every future's type. */
void future_free(struct outcome *outcome);

/* Both make a pending future for someone else to finish, or return NULL without memory. */
struct outcome *future_new_external(struct future_spec spec);
struct outcome *future_new_promise(struct future_spec spec);
