/*
 * libphalanstery-mpi: move values between the ranks of an MPI program, and run one program of jobs
 * on all of them.
 *
 * Unless it says otherwise, a function returns 0 or a negative errno, and a failure leaves a
 * sentence for phl_mpi_last_error(). An output called `outcome` may be NULL.
 *
 * A group breaks when one rank cannot do its part: its daemon is gone, or it makes other calls than
 * the rest. Transfers that wait then fail on every rank, and so do later calls, with that error.
 */
#ifndef PHALANSTERY_MPI_H
#define PHALANSTERY_MPI_H

#include <phalanstery/client.h>

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Why this thread's last failed call to this library failed. Valid until its next such call. */
PHL_EXPORT const char *phl_mpi_last_error(void);

/* Groups */

typedef struct phl_mpi_group phl_mpi_group;

typedef struct phl_mpi_group_spec {
    size_t size;    /* sizeof(phl_mpi_group_spec) */
    size_t window;  /* unfinished jobs, or transfers, at which the program waits; 0 means 4096 */
    size_t copies;  /* how many a rank keeps of other ranks' values; 0 means 1024 */
    uint64_t flags; /* zero */
} phl_mpi_group_spec;

/*
 * Collective over `communicator`, whose ranks the group has. It needs MPI_THREAD_MULTIPLE and
 * starts a thread. `spec` may be NULL. If it fails on one rank, it fails on all.
 */
PHL_EXPORT int phl_mpi_group_new(phl_connection *connection, MPI_Comm communicator,
                                 const phl_mpi_group_spec *spec, phl_mpi_group **group);

/*
 * Collective. Waits for the group's jobs and transfers, and comes before phl_disconnect() and
 * MPI_Finalize(). Accepts NULL.
 */
PHL_EXPORT void phl_mpi_group_free(phl_mpi_group *group);

/*
 * Collective. Waits for every rank's transfers and for all the jobs of its connection. Returns the
 * same on every rank, with the same sentence: 0, or the code of the first failure since the last
 * call. A cancel that the program asked for is no failure.
 */
PHL_EXPORT int phl_mpi_finish(phl_mpi_group *group);

/* This rank's, since the group was made. Later versions only append. */
typedef struct phl_mpi_counters {
    size_t size;          /* the caller sets sizeof(phl_mpi_counters), and gets what was filled */
    uint64_t values_sent; /* these four count the transfers that succeeded */
    uint64_t bytes_sent;
    uint64_t values_received;
    uint64_t bytes_received;
    uint64_t messages_sent; /* MPI messages to single ranks, with those that arrange a transfer */
    uint64_t copies;        /* that it keeps now */
} phl_mpi_counters;

PHL_EXPORT int phl_mpi_counters_get(phl_mpi_group *group, phl_mpi_counters *counters);

/* Transfers */

/*
 * A read of the value, and an overwrite that gives it the size that was sent. Neither waits, and
 * both are thread-safe. The n-th send to a rank meets that rank's n-th receive from this one, also
 * if either is canceled. The result is the number of bytes, as a uint64_t.
 */
PHL_EXPORT int phl_mpi_send(phl_mpi_group *group, phl_value value, int to, phl_outcome *outcome);
PHL_EXPORT int phl_mpi_receive(phl_mpi_group *group, phl_value value, int from,
                               phl_outcome *outcome);

/* The program. Every rank makes these calls, in the same order and from one thread at a time. */

typedef struct phl_mpi_share_spec {
    size_t size; /* sizeof(phl_mpi_share_spec) */
    int32_t owner;
    uint32_t flags;   /* zero */
    const char *type; /* the type tag of its copies, or NULL */
    size_t rows;      /* with these two, its copies are tiles of that shape; else both are 0 */
    size_t row_size;
} phl_mpi_share_spec;

/*
 * Makes `value` known to the program. On the owner it is the value itself. On other ranks it is
 * a placeholder, and comes from phl_value_new(). The handle stays the caller's, to free after
 * phl_mpi_unshare() or phl_mpi_group_free(). Shared values must not overlap.
 */
PHL_EXPORT int phl_mpi_share(phl_mpi_group *group, phl_value value, const phl_mpi_share_spec *spec);
PHL_EXPORT int phl_mpi_unshare(phl_mpi_group *group, phl_value value);

/*
 * Frees the value's copies once their readers have ended. A later reader gets a new one. Call it
 * whenever the owner has changed the value other than through phl_mpi_submit().
 */
PHL_EXPORT int phl_mpi_drop_copies(phl_mpi_group *group, phl_value value);

/*
 * Submits a job on the rank that owns what it writes, and returns that rank. A job that writes
 * nothing runs with its first value, or else on rank 0. One that writes on several ranks is
 * refused with -EXDEV. On the other ranks *outcome is all zeros.
 */
PHL_EXPORT int phl_mpi_submit(phl_mpi_group *group, const phl_job_spec *spec, phl_outcome *outcome);

enum {
    PHL_MPI_ALL = -1, /* every rank */
};

/*
 * Both bring the value to `rank`. There they act as phl_value_get(), and as phl_acquire() with
 * PHL_READ, and return 1. Other ranks return 0 without waiting for it, and get all-zero handles.
 */
PHL_EXPORT int phl_mpi_get(phl_mpi_group *group, phl_value value, int rank, void *data,
                           size_t size);
PHL_EXPORT int phl_mpi_acquire(phl_mpi_group *group, phl_value value, int rank, phl_buffer *buffer,
                               phl_outcome *outcome);

#ifdef __cplusplus
}
#endif
#endif
