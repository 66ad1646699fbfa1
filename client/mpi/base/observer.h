/*
 * An outcome that the library follows without looking at it. phl_poll() and phl_wait() would count
 * as the program's look, and phl_finish() would then keep silent about the error or cancel.
 */
#pragma once

#include "client/mpi/base/error.h"

struct observer {
    phl_outcome outcome;
    phl_outcome ended; /* done once that has stopped, with the result 0 only if that is done */
};

/* Begins to follow peek->outcome. The peek needs observer_deinit() even if this fails. */
int observer_start(struct observer *observer, phl_connection *connection);

/* Frees both handles. Accepts all zeros. */
void observer_deinit(struct observer *observer);

/* Returns whether the outcome has ended. */
bool observer_wait(const struct observer *observer, int64_t timeout);

/* Of one that has ended on `rank`. Returns NULL if it is done, and else a fault to g_free(). */
struct rank_error *observer_error(const struct observer *observer, phl_connection *connection,
                                  int rank);
