/* The collective operations by which the ranks of a group agree. Every rank must call them. */
#pragma once

#include "client/mpi/base/error.h"

#include <mpi.h>

#define PRECEDENCE_NONE UINT64_MAX

/*
 * Chooses the error with the lowest `precedence` among the ranks that have one, and copies it to
 * every rank. Returns that number, or PRECEDENCE_NONE if no rank has an error.
 */
uint64_t collective_agree(MPI_Comm communicator, uint64_t precedence, struct rank_error *failure);

/* Returns the first rank whose number differs from `mine`, or -1 if all have the same. */
int collective_find_other(MPI_Comm communicator, uint64_t mine);
