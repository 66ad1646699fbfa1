/*
 * Finds out whether a copy was read after its value had been changed outside the program.
 *
 * For each read of the copy the owner enrolls in the value's queue and withdraws, which waits for
 * nothing. Later it asks the daemon whether the first and the last of those met the same epoch.
 */
#pragma once

#include "client/mpi/base/error.h"

struct audit {
    phl_outcome first, last; /* the grants of those accesses */
    uint64_t step;           /* of the last */
};

/* Accepts all zeros, which is also how one begins. */
void audit_deinit(struct audit *audit);

/* Notes that this step of the program reads the copy. */
int audit_read(struct audit *audit, phl_value value, uint64_t step);

/* Returns the step of the last read since the last call if the copy was old by then, and else 0. */
uint64_t audit_take_stale(struct audit *audit, phl_connection *connection);
