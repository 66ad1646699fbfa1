/*
 * A lease is a buffer that a client holds. Its outcome is done when the buffer is granted. The
 * buffer is then the client's, through its session, until lease_release().
 */
#pragma once

#include "daemon/runtime/outcome/future.h"
#include "daemon/runtime/value/access.h"

struct lease {
    struct future future; /* its result is four 64-bit numbers: see lease_view() */
    struct buffer buffer;
    struct lock lock; /* guards the fields below, and `buffer` until the outcome is done */
    /* The calls of `granted` that are still to come, plus one while it enrolls. */
    size_t waits;
    bool released_early;  /* the client released it before its turn, which marks no epoch */
    bool was_damaged;     /* when it was granted */
    struct work withdraw; /* deferred after a cancel, to withdraw its tickets' work */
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
 * Enrolls a client's access, under the user's lock. The caller gets a reference. A NULL value or a
 * bad mode fails the outcome. Returns NULL without memory.
 */
struct lease *lease_new(struct value *value, uint32_t mode, struct future_spec spec);

/* Gives the data's offset in the store (UINT64_MAX if there is none), size, rows and stride. */
void lease_view(const struct lease *lease, uint64_t view[4]);

/*
 * Ends the access, as a failure if there is an error. `used` says whether the client has taken the
 * pointer. The caller keeps its references to the lease and the error.
 */
void lease_release(struct lease *lease, bool used, struct error *error);

/*
 * Pins a granted buffer, so that one thread may change it without the lock. The caller holds the
 * lock. The pin has a reference of its own.
 */
void lease_pin(struct lease *lease);

/* Ends the pin, and carries out a release that has come meanwhile. This takes the lock. */
void lease_unpin(struct lease *lease);

/* Ends the access of a client that has gone. */
void lease_abandon(struct lease *lease);
