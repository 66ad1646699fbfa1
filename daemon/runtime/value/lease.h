/*
 * A buffer that a client holds. Its outcome is done when the buffer is granted, and then the
 * buffer is the client's, through its session, until lease_release().
 */
#pragma once

#include "daemon/runtime/outcome/future.h"
#include "daemon/runtime/value/access.h"

struct lease {
    struct future future; /* its result is four 64-bit numbers: see lease_view() */
    struct buffer buffer;
    struct lock lock; /* guards the buffer while the outcome is not done, and the rest */
    size_t waits;
    bool blameless;
    bool was_damaged; /* when it was granted */
    struct work give_up;
    bool is_pinned;
    struct { /* a release that waits for the pin */
        bool is_due, used;
        struct error *error;
    } release;
};

static inline struct lease *lease_of(struct outcome *outcome)
{
    return container_of(outcome, struct lease, future.outcome);
}

/*
 * Enrolls under the user's lock. A NULL value or a bad mode fails the outcome.
 * NULL without memory.
 */
struct lease *lease_new(struct value *value, uint32_t mode, struct provenance from);

/* The data's offset in the store (UINT64_MAX if there is none), size, rows and stride. */
void lease_view(const struct lease *lease, uint64_t view[4]);

/* Ends the access, as a failure if there is an error. The caller keeps its reference. */
void lease_release(struct lease *lease, bool used, struct error *error);

/*
 * Pins a granted buffer, under the lock and with a reference of its own. One thread may then change
 * it without the lock. A release takes effect only with the second call, which takes the lock.
 */
void lease_pin(struct lease *lease);
void lease_unpin(struct lease *lease);

/* Ends the access of a client that has gone. */
void lease_abandon(struct lease *lease);
