#include "client/mpi/base/collective.h"

#include <glib.h>

/* The analyzer takes a request that is tested, and not waited for, to be lost. */
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

enum {
    BACKOFF_FIRST_US = 16,
    BACKOFF_LAST_US = 1024,
};

/* Does what MPI_Wait() does, but sleeps where that would spin. */
static void await_request(MPI_Request *request)
{
    for (gulong pause = BACKOFF_FIRST_US;; pause = MIN(2 * pause, BACKOFF_LAST_US)) {
        int complete;
        MPI_Test(request, &complete, MPI_STATUS_IGNORE);
        if (complete)
            return;
        g_usleep(pause);
    }
}

/* Every rank's number. The caller frees them. */
static uint64_t *gather(MPI_Comm communicator, uint64_t mine, int *ranks)
{
    MPI_Comm_size(communicator, ranks);
    uint64_t *all = g_new(uint64_t, (size_t)*ranks);
    MPI_Request request;
    MPI_Iallgather(&mine, 1, MPI_UINT64_T, all, 1, MPI_UINT64_T, communicator, &request);
    await_request(&request);
    return all;
}

uint64_t collective_agree(MPI_Comm communicator, uint64_t precedence, struct rank_error *failure)
{
    int ranks;
    g_autofree uint64_t *precedences =
        gather(communicator, failure->code ? precedence : PRECEDENCE_NONE, &ranks);
    int first = 0;
    for (int rank = 1; rank < ranks; rank++)
        if (precedences[rank] < precedences[first])
            first = rank;
    if (precedences[first] == PRECEDENCE_NONE)
        return PRECEDENCE_NONE;
    MPI_Request request;
    MPI_Ibcast(failure, sizeof *failure, MPI_BYTE, first, communicator, &request);
    await_request(&request);
    return precedences[first];
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

int collective_find_other(MPI_Comm communicator, uint64_t mine)
{
    int ranks;
    g_autofree uint64_t *all = gather(communicator, mine, &ranks);
    for (int rank = 0; rank < ranks; rank++)
        if (all[rank] != mine)
            return rank;
    return -1;
}
