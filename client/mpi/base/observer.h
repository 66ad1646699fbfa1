/*
 * Observes an outcome without marking its error as seen. phl_poll() and phl_wait() would mark it,
 * and phl_finish() would then not report the error or cancel to the program.
 */
#pragma once

#include "client/mpi/base/error.h"

struct observer {
    phl_outcome outcome;
    phl_outcome
        ended; /* done once `outcome` has stopped; its result is 0 only if `outcome` is done */
};

/* Begins to observe observer->outcome. Call observer_deinit() even if this fails. */
int observer_start(struct observer *observer, phl_connection *connection);

/* Frees both handles. Accepts all zeros. */
void observer_deinit(struct observer *observer);

/* Waits for up to `timeout`, and returns whether the outcome has ended. */
bool observer_wait(const struct observer *observer, int64_t timeout);

/*
 * Returns the error of an outcome that has ended on `rank`, or NULL if it is done. The caller frees
 * it with g_free().
 */
struct rank_error *observer_error(const struct observer *observer, phl_connection *connection,
                                  int rank);
