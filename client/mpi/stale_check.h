/*
 * Finds out whether a copy was read after its value had been changed outside the program.
 *
 * For each read of the copy the owner enrolls in the value's queue and withdraws, which waits for
 * nothing. Later it asks the daemon whether the first and the last of those met the same epoch.
 */
#pragma once

#include "client/mpi/base/error.h"

struct stale_check {
    phl_outcome first, last; /* the grants of those accesses */
    uint64_t step;           /* of the last */
};

/* Accepts all zeros, which is also how one begins. */
void stale_check_deinit(struct stale_check *stale_check);

/* Notes that this step of the program reads the copy. */
int stale_check_note_read(struct stale_check *stale_check, phl_value value, uint64_t step);

/* Returns the step of the last read since the last call if the copy was old by then, and else 0. */
uint64_t stale_check_take(struct stale_check *stale_check, phl_connection *connection);
