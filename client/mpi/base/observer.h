/*
 * An outcome that the library follows without looking at it. phl_poll() and phl_wait() would count
 * as the program's look, and phl_finish() would then keep silent about the error or cancel.
 */
#pragma once

#include "client/mpi/base/error.h"

struct peek {
    phl_outcome outcome;
    phl_outcome ended; /* done once that has stopped, with the result 0 only if that is done */
};

/* Begins to follow peek->outcome. The peek needs peek_deinit() even if this fails. */
int peek_start(struct peek *peek, phl_connection *connection);

/* Frees both handles. Accepts all zeros. */
void peek_deinit(struct peek *peek);

/* Returns whether the outcome has ended. */
bool peek_wait(const struct peek *peek, int64_t timeout);

/* Of one that has ended on `rank`. Returns NULL if it is done, and else a fault to g_free(). */
struct fault *peek_fault(const struct peek *peek, phl_connection *connection, int rank);
