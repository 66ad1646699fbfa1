/*
 * Wraps calls of MPI through its profiling interface. Every buffer for data must be private memory:
 * with RDMA, MPI keeps the pages that it has pinned, and would not see the daemon replace them.
 */
#include "tests/mpi/ranks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static _Atomic uint64_t bytes_given;
static _Atomic int delaying;

void delay_notes(void)
{
    delaying = 1;
}

uint64_t bytes_given_to_mpi(void)
{
    return bytes_given;
}

static void check(const void *buffer, int count, MPI_Datatype type)
{
    MPI_Count size;
    PMPI_Type_size_x(type, &size);
    bytes_given += (uint64_t)(count * size);
    if (count == 0)
        return;
    FILE *maps = fopen("/proc/self/maps", "re");
    EQUAL(maps != NULL, 1);
    char *line = NULL, *rest = NULL;
    size_t room = 0;
    /* A line begins as in "7f00-7f80 rw-p", and they are in the order of their addresses. */
    do {
        EQUAL(getline(&line, &room, maps) > 0, 1);
        (void)strtoumax(line, &rest, 16);
    } while (strtoumax(rest + 1, &rest, 16) <= (uintptr_t)buffer);
    rest[5] = '\0';
    SAYS(rest, "rw-p");
    free(line);
    OK(fclose(maps));
}

/* The scene "chunks" fails if data takes another way than these two. */

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    check(buf, count, datatype);
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    check(buf, count, datatype);
    delaying = 0;
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int MPI_Improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                MPI_Status *status)
{
    *flag = 0;
    return delaying ? MPI_SUCCESS : PMPI_Improbe(source, tag, comm, flag, message, status);
}
