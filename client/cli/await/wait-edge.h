/*
 * Tells the daemon which outcome this command waits for, so that `sessions` can show it. The
 * library reports a thread that sleeps in phl_wait(), but not a wait by callback. So this module
 * starts a thread that only sleeps there.
 */
#pragma once

#include <phalanstery/client.h>

#include <pthread.h>

/* All zeros at first. */
struct wait_edge {
    phl_id id;
    phl_outcome handle; /* the thread's own, if there is a thread */
    pthread_t thread;
};

/*
 * Moves the thread's wait to this outcome. The id 0 ends the thread, and must be set before
 * disconnecting.
 */
void wait_edge_set(struct wait_edge *edge, phl_connection *connection, phl_id id);
