/*
 * A selector waits for the first of several outcomes to stop. Unlike a composite it is no outcome,
 * and it has left all of them by the time that it tells its owner, who may then free it.
 */
#pragma once

#include "daemon/base/budget.h"
#include "daemon/runtime/outcome/outcome.h"

struct selector {
    struct work *done;
    atomic_bool is_decided;
    atomic_int detach_waits; /* one until it has started, and one until it is decided */
    atomic_size_t attached;  /* waiters that may still run, plus one until it has detached */
    size_t count;
    struct selector_member {
        struct waiter waiter;
        struct outcome *on; /* the owner fills this in, with a reference */
        struct selector *selector;
    } members[];
};

struct selector *selector_new(size_t count, struct budget *budget, struct error **error);

/* Begins to wait. `done` is deferred once, on whichever thread ends the wait. */
void selector_start(struct selector *selector, struct work *done);

/* Ends the wait of a selector that has started, unless an outcome has done so. */
void selector_decide(struct selector *selector);

/* For one that has not started, or whose `done` has run. Accepts NULL. */
void selector_free(struct selector *selector);
