/*
 * Reports a wait-for edge: a thread that has slept for 100 ms tells the daemon what it waits for,
 * so that a deadlock which passes through this process can be found. A shorter wait sends nothing.
 */
#pragma once

#include "client/lib/state/connection.h"

struct wait_edge {
    uint64_t handle;   /* 0 for all the connection's jobs */
    int64_t report_at; /* 0 before the first sleep */
    bool reported;
};

/*
 * Call it before each sleep of a wait. It reports the edge when the time has come, and returns the
 * deadline for this sleep. Reporting may apply events, so the deadline that it then returns has
 * already passed, and the caller checks its condition again.
 */
int64_t wait_edge_before_sleep(phl_connection *connection, struct wait_edge *edge,
                               int64_t deadline);

/* Call it after the last sleep. It withdraws the edge if that was reported, and never unlocks. */
void wait_edge_end(phl_connection *connection, const struct wait_edge *edge);
