/*
 * The first part of a stop, in which jobs go on and clients are served. Nobody is told when a
 * detached job ends, so the drain counts the jobs every 5 ms.
 */
#pragma once

#include "daemon/server/session/server.h"

struct drain {
    struct server *server;
    uint64_t time;   /* in nanoseconds */
    bool is_private; /* it waits only for detached jobs, and tells the user of with-daemon so */
    bool is_cut_short;
};

/* Returns how many jobs it would wait for. */
uint64_t drain_count(const struct drain *drain);

/*
 * Runs the loop until no job is left, the time is up, or `is_cut_short` is set. `left` is what
 * drain_count() has just returned. Returns whether all jobs have finished.
 */
bool drain_run(const struct drain *drain, uint64_t left);
