/*
 * Lets the daemon know what this command waits for, so that `sessions` can say. The library tells
 * it of a thread that sleeps in phl_wait(), and not of callbacks, so a thread here does just that.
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

/* Moves on to this outcome, or with 0 ends the vigil, which must precede a disconnect. */
void wait_edge_set(struct wait_edge *edge, phl_connection *connection, phl_id id);
