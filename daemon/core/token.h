/* A token is an outcome that is no job. It lives in the slabs as jobs do, so listings find it. */
#pragma once

#include "daemon/core/domain.h"

/* Which outcome it is, and whose. */
struct provenance {
    phl_id id;
    phl_id parent; /* the job that made it, or 0 */
    uint32_t uid, pid;
    const char *kernel; /* of that job, or NULL */
    uint64_t owner;     /* the number of the session that made it, or 0 */
};

struct token {
    struct outcome outcome;
    phl_id parent_id;
    uint64_t owner;
    uint32_t pid;
    uint32_t grains;
};

/* For a client's next outcome, under the domain's lock. */
static inline struct provenance provenance_of(struct owner *owner)
{
    return (struct provenance){.id = owner_take_id(owner),
                               .uid = owner->domain->uid,
                               .pid = owner->pid,
                               .owner = owner->number};
}

static inline struct token *token_of(struct outcome *outcome)
{
    return container_of(outcome, struct token, outcome);
}

/* `size` bytes that begin with a token and go on with zeros, or NULL. Nothing can find it yet. */
void *token_alloc(size_t size, const struct outcome_type *type, struct provenance from);

/* Gives it its first reference. From now on, listings look at it. */
struct outcome *token_launch(struct token *token);

/* The `free` of every token's type. */
void token_free(struct outcome *outcome);

/* Pending outcomes that are nothing more, to be finished from outside. NULL without memory. */
struct outcome *token_new_external(struct provenance from);
struct outcome *token_new_promise(struct provenance from);
