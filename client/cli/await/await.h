/* Waits for outcomes. It shows a progress bar on a terminal, and returns early on Ctrl-C. */
#pragma once

#include <phalanstery/client.h>

struct awaited {
    phl_outcome outcome;
    phl_id id; /* what the bar describes, or 0 for no bar */
    int state;
};

/*
 * Opens a handle on the outcome, which keeps its id valid until the connection ends. Returns an
 * exit code.
 */
int await_open(phl_connection *connection, phl_id id, struct awaited *awaited);

/*
 * Updates the states until `needed` of them are final, the time is up or a signal is caught. The
 * caller must then check interrupt_caught(). Returns an exit code, which says nothing about the
 * states. Elements that stay pending still have callbacks, so they must outlive any later wait on
 * the connection.
 */
int await_some(phl_connection *connection, struct awaited *all, size_t count, size_t needed,
               int64_t timeout);

static inline int await_one(phl_connection *connection, struct awaited *one, int64_t timeout)
{
    return await_some(connection, one, 1, 1, timeout);
}

/*
 * Returns what is left of `timeout` since g_get_monotonic_time() was `start`. PHL_FOREVER stays as
 * it is.
 */
int64_t await_time_left(int64_t start, int64_t timeout);
