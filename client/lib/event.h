/* What comes from the daemon: reading events, sleeping for them, and the loss of the session. */
#pragma once

#include "client/lib/connection.h"

/* Applies all the events that have arrived, without blocking. */
void events_drain(phl_connection *connection);

/*
 * Unlocks until something may have changed or the deadline has passed. The connection must not be
 * lost.
 */
void events_sleep(phl_connection *connection, int64_t deadline);

/* Ends the session and fails every pending outcome, for a negative errno in what was `doing`. */
void connection_break(phl_connection *connection, const char *doing, int code);
