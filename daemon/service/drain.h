/* The first part of a stop: jobs go on, and so do the sessions that are open. */
#pragma once

#include "daemon/server/server.h"

/* Runs the loop until no job is unfinished, the time is up, or an event has set `*cut_short`. */
void drain(struct server *server, uint64_t nanoseconds, const bool *cut_short);
