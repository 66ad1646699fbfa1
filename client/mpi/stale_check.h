/*
 * Detects that a copy was read after its value had been changed outside the program.
 *
 * For each read of the copy, the owner enrolls in the value's queue and withdraws at once, which
 * never waits. Later it asks the daemon whether the first and the last of those accesses had the
 * same epoch. All zeros is a check that has seen no read.
 */
#pragma once

#include "client/mpi/base/error.h"

struct stale_check {
    phl_outcome first, last; /* the grants of those accesses */
    uint64_t step;           /* of the last */
};

/* Frees the outcomes that the check still has. */
void stale_check_deinit(struct stale_check *stale_check);

/* Notes that this step of the program reads the copy. */
int stale_check_note_read(struct stale_check *stale_check, phl_value value, uint64_t step);

/*
 * Returns the step of the latest read if the copy was stale by then. Returns 0 if it was not, or if
 * there has been no read since the last call.
 */
uint64_t stale_check_take(struct stale_check *stale_check, phl_connection *connection);
