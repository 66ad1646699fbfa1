/*
 * A thread that has slept for a while tells the daemon what for, so that a deadlock which passes
 * through this process can be found. A short wait costs no message.
 */
#pragma once

#include "client/lib/state/connection.h"

struct wait_edge {
    uint64_t handle;   /* 0 for all the connection's jobs */
    int64_t report_at; /* 0 before the first sleep */
    bool reported;
};

/* Comes before each sleep, and returns its deadline. That has passed if this may have read events.
 */
int64_t wait_edge_before_sleep(phl_connection *connection, struct wait_edge *edge,
                               int64_t deadline);

/* Comes after the last. It keeps the lock. */
void wait_edge_end(phl_connection *connection, const struct wait_edge *edge);
