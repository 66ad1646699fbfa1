/* The state of a group. All but the engine belongs to the thread that makes the program's calls. */
#pragma once

#include "client/mpi/backlog.h"
#include "client/mpi/directory.h"
#include "client/mpi/transfer/engine.h"

struct phl_mpi_group {
    phl_connection *connection;
    MPI_Comm communicator;
    int rank, ranks;
    size_t window, copy_limit;
    struct engine engine;
    struct directory directory;
    struct backlog backlog;
    struct position position;
    _Atomic uint64_t copies; /* for the counters, which any thread reads */
};

/* Returns 0, or sets the last error and returns a negative errno if the group is NULL or broken. */
int group_check(phl_mpi_group *group);
int group_check_rank(const phl_mpi_group *group, int rank);

/* Breaks the group for the call that has just failed on this rank, and returns the group's code. */
int group_break(phl_mpi_group *group, int code);

/* Collective. Frees a group in which no rank has a transfer left. */
void group_destroy(phl_mpi_group *group);
