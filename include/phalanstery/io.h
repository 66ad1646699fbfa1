/*
 * Timers, the readiness of descriptors, and transfers between files and values, all as outcomes.
 * None of them holds a worker while it waits. The conventions are those of <phalanstery/client.h>.
 */
#ifndef PHALANSTERY_IO_H
#define PHALANSTERY_IO_H

#include <phalanstery/client.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An outcome that is done after `delay` nanoseconds. */
PHL_EXPORT int phl_timer(phl_connection *connection, int64_t delay, phl_outcome *outcome);

/* Files */

typedef struct phl_file {
    uint64_t bits;
} phl_file;

/*
 * Gives the daemon a copy of the descriptor of a regular file, a pipe, a socket or a device. The
 * caller keeps its own and may close it. The two share their position and flags, as after dup().
 */
PHL_EXPORT int phl_file_from(phl_connection *connection, int descriptor, phl_file *file);

/*
 * Frees the handle. The daemon closes its copy when the file's last job or wait has ended. An error
 * that only close() reports, as on NFS, reaches phl_finish() whether the handle is freed or not.
 */
PHL_EXPORT int phl_file_free(phl_file file);

enum {
    PHL_READABLE = 1 << 0,
    PHL_WRITABLE = 1 << 1,
};

/*
 * An outcome that is done when the file is ready for one of `events`, which includes its end and
 * errors. The result is those that it is ready for, as a uint64_t. A regular file always is.
 */
PHL_EXPORT int phl_ready(phl_file file, uint32_t events, phl_outcome *outcome);

/*
 * Transfers. Each is a job, whose result is the number of bytes as a uint64_t.
 *
 * Those of one handle take effect in the order of submission. Reads at an offset run side by side,
 * and so do the two directions of a socket or a terminal.
 *
 * `options` is NULL, or a spec with no kernel, arguments or accesses, as PHL_IO() builds from the
 * other parts of PHL_JOB():
 *
 *   phl_file_read(file, 0, PHL_TO_END, value, PHL_IO(PHL_AFTER(gate), PHL_LABEL("input")), NULL);
 */
#ifndef __cplusplus
#define PHL_IO(...) PHL_JOB({0}, __VA_ARGS__)
#else
#define PHL_IO(...) PHL_JOB(phl_kernel{}, __VA_ARGS__)
#endif

/* An offset: the file's position, which the transfer moves. A pipe or a socket has no other. */
#define PHL_HERE INT64_C(-1)

/* A size: all that is left of the file. */
#define PHL_TO_END SIZE_MAX

/*
 * Overwrites the value with `size` bytes, or with fewer if the file ends first, and gives it that
 * size. If the value's size is fixed, `size` must be that, and zeros follow the end of the file.
 */
PHL_EXPORT int phl_file_read(phl_file file, int64_t offset, size_t size, phl_value value,
                             const phl_job_spec *options, phl_outcome *outcome);

/* The same at PHL_HERE, but it ends as soon as it has any bytes. It has none only at the end. */
PHL_EXPORT int phl_file_read_some(phl_file file, size_t size, phl_value value,
                                  const phl_job_spec *options, phl_outcome *outcome);

/*
 * Writes all of the value, with the rows of a tile packed end to end. If a write at PHL_HERE fails
 * or is canceled, so are the handle's later ones, and the output has no gap. A regular file with
 * O_APPEND can be written only at PHL_HERE.
 */
PHL_EXPORT int phl_file_write(phl_file file, int64_t offset, phl_value value,
                              const phl_job_spec *options, phl_outcome *outcome);

/*
 * Makes the handle's earlier writes durable, as fsync() does. It has no result. If one of them or
 * an earlier sync has failed or was canceled, so is this. For a stream it only waits for those
 * writes.
 */
PHL_EXPORT int phl_file_sync(phl_file file, const phl_job_spec *options, phl_outcome *outcome);

#ifdef __cplusplus
}
#endif
#endif
