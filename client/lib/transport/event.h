/* What comes from the daemon: reading events, sleeping for them, and the loss of the session. */
#pragma once

#include "client/lib/state/connection.h"

/* Applies all the events that have arrived, without blocking. */
void events_drain(phl_connection *connection);

/*
 * Unlocks until the thread is woken from the queue, the connection is lost or the deadline has
 * passed. The connection must not be lost already.
 */
void events_sleep(phl_connection *connection, struct wait_queue *queue, uint64_t key,
                  int64_t deadline);

/* Adds a call to those that wait for a Reply, or takes off one that will get none. */
void events_expect(phl_connection *connection, struct call *call);
void events_forget(phl_connection *connection, struct call *call);
