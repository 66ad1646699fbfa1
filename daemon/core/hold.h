/*
 * A buffer that a client holds. Its outcome is done when the buffer is granted, and then the
 * buffer is the client's, through its session, until hold_release().
 */
#pragma once

#include "daemon/core/buffer.h"
#include "daemon/core/token.h"

struct hold {
    struct token token; /* its result is four 64-bit numbers: see hold_view() */
    struct buffer buffer;
    struct lock lock; /* guards the buffer while the outcome is not done, and the rest */
    size_t waits;
    bool blameless;
    bool was_damaged; /* when it was granted */
    struct work give_up;
    bool is_pinned;
    struct { /* a release that waits for the pin */
        bool is_due, used;
        struct fault *fault;
    } release;
};

static inline struct hold *hold_of(struct outcome *outcome)
{
    return container_of(outcome, struct hold, token.outcome);
}

/*
 * Enrolls under the domain's lock. A NULL value or a bad mode fails the outcome.
 * NULL without memory.
 */
struct hold *hold_new(struct value *value, uint32_t mode, struct provenance from);

/* The data's offset in the store (UINT64_MAX if there is none), size, rows and stride. */
void hold_view(const struct hold *hold, uint64_t view[4]);

/* Ends the access, as a failure if there is a fault. The caller keeps its reference. */
void hold_release(struct hold *hold, bool used, struct fault *fault);

/*
 * Pins a granted buffer, under the lock and with a reference of its own. One thread may then change
 * it without the lock. A release takes effect only with the second call, which takes the lock.
 */
void hold_pin(struct hold *hold);
void hold_unpin(struct hold *hold);

/* Ends the access of a client that has gone. */
void hold_abandon(struct hold *hold);
