/* The first part of a stop: jobs go on, and clients are served. */
#pragma once

#include "daemon/server/session/server.h"

struct drain {
    struct server *server;
    uint64_t time;   /* in nanoseconds */
    bool is_private; /* it waits only for detached jobs, and tells the user of with-daemon so */
    bool is_cut_short;
};

/* How many jobs it would wait for. */
uint64_t drain_count(const struct drain *drain);

/*
 * Runs the loop until there is none, the time is up, or an event has cut it short. Returns whether
 * all have finished.
 */
bool drain_run(const struct drain *drain, uint64_t left);
