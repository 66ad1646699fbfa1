/*
 * Receives events from the daemon and applies them to the connection. It is also where threads
 * sleep until an event comes.
 */
#pragma once

#include "client/lib/base/interruption.h"
#include "client/lib/state/connection.h"

/* Applies all the events that have arrived, without blocking. */
void events_drain(phl_connection *connection);

/*
 * Sleeps in `queue`, unlocked, until the thread is woken, the connection is lost or the deadline
 * has passed. The connection must not be lost already.
 *
 * A wait for jobs or for a turn passes the same `interruption` to all its sleeps, and a wait for a
 * Reply passes NULL. Only the former can fail, and only on an interruptible connection: with -EINTR
 * after a signal handler has run, or if it gets no descriptor. The thread may have been woken too.
 */
int events_sleep(phl_connection *connection, struct wait_queue *queue, uint64_t key,
                 int64_t deadline, struct interruption *interruption);

/*
 * Adds a call to those that wait for a Reply. When that comes, it sets call->answer and removes the
 * call.
 */
void events_expect(phl_connection *connection, struct call *call);

/* Removes a call that will get no Reply. */
void events_forget(phl_connection *connection, struct call *call);
