/* The collective operations by which the ranks of a group agree. Every rank must call them. */
#pragma once

#include "client/mpi/base/error.h"

#include <mpi.h>

#define ORDER_NONE UINT64_MAX

/*
 * Chooses the error with the lowest `order` among the ranks that have one, and copies it to every
 * rank. Returns that number, or ORDER_NONE if no rank has an error.
 */
uint64_t collective_agree(MPI_Comm communicator, uint64_t order, struct fault *fault);

/* Returns the first rank whose number differs from `mine`, or -1 if all have the same. */
int collective_find_other(MPI_Comm communicator, uint64_t mine);
