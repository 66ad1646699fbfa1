/*
 * An epoch queue: writer n, then all its readers together, then writer n + 1, in the order in
 * which their tickets joined. It is a first-come-first-served readers-writer lock that never
 * blocks.
 *
 * The lock guards the list, the counts, and `granted` and `work` in the tickets. `fault`, the state
 * of the current epoch, needs no lock: a granted writer may change it and granted readers may look.
 */
#pragma once

#include "daemon/core/defer.h"
#include "daemon/core/fault.h"
#include "daemon/core/lock.h"

struct buffer;

/* One place in one queue. If `work.run` is set when its turn comes, the work is deferred. */
struct ticket {
    struct work work;
    struct queue *queue;
    struct buffer *buffer;
    bool writes;
    bool granted;
};

/* All zeros is an empty queue at a good epoch. */
struct queue {
    struct lock lock;
    uint8_t last_use; /* with `last_user`, belongs to whoever may enroll */
    uint32_t readers;
    struct ticket *writer;
    struct work *first, *last; /* the tickets that wait */
    struct fault *fault;
    phl_id last_user;
};

/* Returns true if the ticket is granted at once. Its work does not run then. */
bool queue_join(struct queue *queue, struct ticket *ticket);

/* Gives up a granted ticket, and grants those whose turn that makes it. */
void queue_leave(struct ticket *ticket);

/* Sets what runs at the ticket's turn. False if that has already come. */
bool ticket_watch(struct ticket *ticket, work_fn *run);

/* Takes back the work of a ticket that still waits. False if there was none to take back. */
bool ticket_unwatch(struct ticket *ticket);
