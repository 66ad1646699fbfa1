/*
 * libphalanstery: submit jobs to phalansteryd and share values through it.
 *
 * Unless it says otherwise, a function returns 0 or a negative errno, and a failure leaves a
 * sentence for phl_last_error(). Every function may fail with -ESTALE (a freed or foreign handle),
 * -ECONNRESET (the daemon is gone) and -ECHILD (the connection was made before a fork).
 * A connection is thread-safe and its calls take effect in order.
 * An output called `outcome` may be NULL when the caller does not want one, except where making
 * the outcome is the whole purpose of the call.
 */
#ifndef PHALANSTERY_CLIENT_H
#define PHALANSTERY_CLIENT_H

#include <phalanstery/job.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PHL_EXPORT __attribute__((visibility("default")))

typedef struct phl_connection phl_connection;

typedef struct phl_buffer {
    uint64_t bits;
} phl_buffer;

/* Errors */

/* Why this thread's last failed call failed. Valid until its next call into the library. */
PHL_EXPORT const char *phl_last_error(void);

/* Made by the library and freed by the caller. Later versions only append. */
typedef struct phl_error {
    int code;            /* a negative errno; -ECANCELED for a cancel */
    const char *message; /* never NULL */
    phl_id origin;       /* the job or outcome where it began, or 0 */
    const char *kernel;  /* that job's kernel, or "" */
} phl_error;

PHL_EXPORT void phl_error_free(phl_error *error);

/* Connections */

/* Flags of a connection. */
enum {
    PHL_SOCKET_ONLY = 1 << 0, /* no rings; PHALANSTERY_TRANSPORT=socket asks for the same */
    /* If the daemon is stopping, do not wait for the next one. The session finds no kernels. */
    PHL_DURING_DRAIN = 1 << 1,
    /*
     * A call that sleeps for jobs or for a turn fails with -EINTR once a signal handler has run on
     * its thread. It has then done nothing, and may be repeated.
     */
    PHL_INTERRUPTIBLE = 1 << 2,
};

typedef struct phl_connect_spec {
    size_t size;        /* sizeof(phl_connect_spec) */
    const char *socket; /* or NULL, as for phl_connect() */
    size_t high_water;  /* unfinished jobs at which phl_submit() waits; 0 means 8192 */
    uint64_t flags;
} phl_connect_spec;

/*
 * A NULL socket means $PHALANSTERY_SOCKET if that is set, else
 * $XDG_RUNTIME_DIR/phalanstery/socket if a daemon listens there, else /run/phalanstery/socket.
 */
PHL_EXPORT int phl_connect(const char *socket, phl_connection **connection);
PHL_EXPORT int phl_connect_with(const phl_connect_spec *spec, phl_connection **connection);

/*
 * Ends the session, which cancels its unfinished jobs unless they are detached. Frees all its
 * handles and unmaps its buffers. Callbacks that have not run never do. No other thread may be
 * using the connection. Accepts NULL.
 */
PHL_EXPORT void phl_disconnect(phl_connection *connection);

/* Returns once all earlier calls have taken effect. Other connections' next calls follow them. */
PHL_EXPORT int phl_flush(phl_connection *connection);

/*
 * Waits until the connection has no unfinished job, detached ones aside. Returns PHL_PENDING if
 * the time ran out, PHL_ERROR if one of its jobs has ended with an error that the connection has
 * not looked at, and otherwise PHL_DONE. A cancel that neither the connection nor its jobs asked
 * for is such an error. On PHL_ERROR, phl_last_error() describes the first in submission order,
 * *error receives it unless `error` is NULL, and all of them count as seen.
 */
PHL_EXPORT int phl_finish(phl_connection *connection, int64_t timeout, phl_error **error);

/* A descriptor that is readable whenever a callback is due. The connection owns it. */
PHL_EXPORT int phl_descriptor(phl_connection *connection);

/* Runs the callbacks that are due, waiting up to `timeout` for the first. Returns how many ran. */
PHL_EXPORT int phl_dispatch(phl_connection *connection, int64_t timeout);

/* Plugins and kernels */

/* Flags of a plugin. */
enum {
    PHL_TRUSTED = 1 << 0,    /* run inside the daemon, and not fenced in a host process */
    PHL_KEEP = 1 << 1,       /* stay loaded under its name, for all sessions, until unloaded */
    PHL_LOG_OUTPUT = 1 << 2, /* what its kernels print goes to the logs of their jobs */
};

/*
 * Loads a private copy of the file. It replaces a plugin of the same name for later lookups. Unless
 * it is trusted or kept, it runs with this program's user, environment, directory and streams.
 */
PHL_EXPORT int phl_plugin_load(phl_connection *connection, const char *path, uint32_t flags);

/*
 * The same for a plugin that is part of a program: see <phalanstery/host.h>. `command` has that
 * program's path and arguments, and ends in NULL. It can be neither trusted nor kept.
 */
PHL_EXPORT int phl_plugin_start(phl_connection *connection, const char *const *command,
                                uint32_t flags);

/* Hides the session's plugin of that name, or else the kept one, from later lookups. */
PHL_EXPORT int phl_plugin_unload(phl_connection *connection, const char *name);

/* Finds "plugin.kernel". The handle pins that version of the plugin. */
PHL_EXPORT int phl_kernel_find(phl_connection *connection, const char *name, phl_kernel *kernel);

/* The functions that free a handle accept an all-zero one. */
PHL_EXPORT int phl_kernel_free(phl_kernel kernel);

/* Executors. Only root and the daemon's user make and destroy them, and they outlast the session.
 */

typedef struct phl_executor_spec {
    size_t size; /* sizeof(phl_executor_spec) */
    const char *name;
    const char *scheduler;  /* "pool", which NULL means too, "debug" or "debug:SEED" */
    uint32_t workers;       /* how many cores it takes from "default", which keeps at least one */
    uint32_t node_plus_one; /* the NUMA node that they are on; 0 for any */
} phl_executor_spec;

PHL_EXPORT int phl_executor_create(phl_connection *connection, const phl_executor_spec *spec);

/* Its name is free at once. Its cores go back when its last job has ended. */
PHL_EXPORT int phl_executor_destroy(phl_connection *connection, const char *name);

/* Jobs */

/*
 * Submits a job without waiting for the daemon's answer. If the daemon refuses the job, its outcome
 * fails. If the call itself fails, nothing was submitted.
 */
PHL_EXPORT int phl_submit(phl_connection *connection, const phl_job_spec *spec,
                          phl_outcome *outcome);

/*
 * Drops the record of a detached job that has ended, or -EBUSY before that. It also drops one that
 * an earlier session has left because it never saw the error.
 */
PHL_EXPORT int phl_forget(phl_connection *connection, phl_id job);

/* Outcomes */

/*
 * Both return the state, which is PHL_PENDING when the time ran out. A call that reports an
 * outcome's error, as these and a callback do, counts as looking at it.
 */
PHL_EXPORT int phl_poll(phl_outcome outcome);
PHL_EXPORT int phl_wait(phl_outcome outcome, int64_t timeout);

/*
 * Waits, then copies the result and returns its size. Returns the error's code if the outcome
 * failed, -ECANCELED if it was canceled and -EMSGSIZE if the result is larger than `size`.
 */
PHL_EXPORT int phl_result(phl_outcome outcome, void *result, size_t size);

/* The error of an outcome that failed or was canceled. -ENOMSG if it is pending or done. */
PHL_EXPORT int phl_outcome_error(phl_outcome outcome, phl_error **error);

/*
 * Calls `callback` exactly once, from phl_dispatch(), when the outcome is final. That holds if the
 * handle is freed first, and the handle is valid during the call either way. A callback may call
 * any function but phl_disconnect().
 */
typedef void phl_callback(phl_outcome outcome, int state, void *context);
PHL_EXPORT int phl_notify(phl_outcome outcome, phl_callback *callback, void *context);

/* Returns PHL_BEFORE_START, PHL_AFTER_START or PHL_AFTER_END. */
PHL_EXPORT int phl_cancel(phl_outcome outcome);

/* The same, and kills the host of a fenced job that has not stopped after the grace period. */
PHL_EXPORT int phl_cancel_force(phl_outcome outcome);

/* Flags of phl_cancel_each(). */
enum {
    PHL_CANCEL_FORCE = 1 << 0,     /* as phl_cancel_force() */
    PHL_CANCEL_UNSTARTED = 1 << 1, /* leave a job or promise that has started as it is */
};

/* Cancels the outcomes in order, with one wait for the daemon. phl_poll() then tells the effect. */
PHL_EXPORT int phl_cancel_each(phl_connection *connection, const phl_outcome *outcomes,
                               size_t count, uint32_t flags);

/* An outcome that is done once `of` is final and no kernel is still running for it. */
PHL_EXPORT int phl_stopped(phl_outcome of, phl_outcome *outcome);

/* Done when every member is. Otherwise it ends as the first one that fails or is canceled. */
PHL_EXPORT int phl_all(phl_connection *connection, const phl_outcome *members, size_t count,
                       phl_outcome *outcome);

/* Done when one member is, with that member's index as a uint64_t result. */
PHL_EXPORT int phl_any(phl_connection *connection, const phl_outcome *members, size_t count,
                       phl_outcome *outcome);

/*
 * An outcome that this handle alone can complete. It fails with -EOWNERDEAD if the handle or the
 * session goes first. Completing one that is final returns -ECANCELED or -EALREADY.
 */
PHL_EXPORT int phl_external_new(phl_connection *connection, phl_outcome *outcome);
PHL_EXPORT int phl_external_done(phl_outcome outcome, const void *result, size_t size);
PHL_EXPORT int phl_external_fail(phl_outcome outcome, int code, const char *message);

/*
 * Gives an id with which other processes of the user can open the outcome, and acts as phl_flush().
 * The id works while the outcome has a handle, and for a job until its record is dropped.
 */
PHL_EXPORT int phl_outcome_id(phl_outcome outcome, phl_id *id);
PHL_EXPORT int phl_outcome_open(phl_connection *connection, phl_id id, phl_outcome *outcome);

/* Frees the handle. The job goes on. */
PHL_EXPORT int phl_outcome_free(phl_outcome outcome);

/* Values */

/* Flags of a new value. */
enum {
    PHL_CONSTRUCTED = 1 << 0, /* has `data_size` bytes at once: those at `data`, or zeros */
    PHL_EXCLUSIVE = 1 << 1,   /* -EEXIST if the name is taken, instead of opening that value */
};

typedef struct phl_value_spec {
    size_t size;      /* sizeof(phl_value_spec) */
    const char *name; /* or NULL */
    const char *type; /* or NULL; opening a value of another type is -EPROTOTYPE */
    const void *data;
    size_t data_size;
    uint32_t flags;
    uint32_t node_plus_one; /* the NUMA node that its memory comes from; 0 for any */
} phl_value_spec;

/* An unconstructed value: it has no contents until a writer gives it a size. */
PHL_EXPORT int phl_value_new(phl_connection *connection, phl_value *value);

/* A value with a copy of `size` bytes, or with zeros if `data` is NULL. */
PHL_EXPORT int phl_value_from(phl_connection *connection, const void *data, size_t size,
                              phl_value *value);

/* Returns 1 if it made the value and 0 if it opened the one that had the name. */
PHL_EXPORT int phl_value_create(phl_connection *connection, const phl_value_spec *spec,
                                phl_value *value);

/* Unless `version` is NULL, it receives the version of the name, for phl_watch(). */
PHL_EXPORT int phl_value_open(phl_connection *connection, const char *name, phl_value *value,
                              uint64_t *version);
PHL_EXPORT int phl_value_unlink(phl_connection *connection, const char *name);

/*
 * Both wait for their turn and copy, with the rows of a tile packed end to end. Getting returns
 * the code of a failed epoch, -ECANCELED, -ENODATA if the value is unconstructed, or -EMSGSIZE if
 * its size is not `size`. Setting is an overwrite that gives the value that size.
 */
PHL_EXPORT int phl_value_get(phl_value value, void *data, size_t size);
PHL_EXPORT int phl_value_set(phl_value value, const void *data, size_t size);

/* Submits a job that copies into a new value. The copy of an alias is the same alias again. */
PHL_EXPORT int phl_value_copy(phl_value source, phl_value *copy, phl_outcome *outcome);

/*
 * Moves the handle of a plain value onto a fresh copy of `source`. An alias, a part, a partitioned
 * value and one that was ever named or published are overwritten in their turn instead.
 */
PHL_EXPORT int phl_value_assign(phl_value target, phl_value source, phl_outcome *outcome);

/* A byte range of `parent`, on the parent's own queue. `right` is PHL_READ or PHL_WRITE. */
PHL_EXPORT int phl_value_alias(phl_value parent, size_t offset, size_t size, uint32_t right,
                               phl_value *alias);

/* Partitions a value into disjoint ranges, none empty, and fills parts[0] to parts[count - 1]. */
PHL_EXPORT int phl_value_split(phl_value whole, const phl_range *ranges, size_t count,
                               phl_value *parts, phl_outcome *outcome);

/*
 * Partitions a matrix of `rows` rows of `row_size` bytes into tiles of `tile_rows` rows of
 * `tile_row_size` bytes, smaller at the far edges. With `across` tiles side by side, the j-th tile
 * of the i-th band of rows is parts[i * across + j]. `count` must be the number of tiles.
 */
PHL_EXPORT int phl_value_tile(phl_value whole, size_t rows, size_t row_size, size_t tile_rows,
                              size_t tile_row_size, phl_value *parts, size_t count,
                              phl_outcome *outcome);

/* Removes the partition. Later accesses to its parts are refused; free their handles. */
PHL_EXPORT int phl_value_merge(phl_value whole, phl_outcome *outcome);

/* Frees the handle. Jobs, buffers, aliases, parts and names keep the value alive. */
PHL_EXPORT int phl_value_free(phl_value value);

/*
 * Binds the name to the value once the value's pending writers have succeeded. The result is the
 * name's new version as a uint64_t, or 0 if a later publish or unlink had already taken effect.
 */
PHL_EXPORT int phl_publish(phl_value value, const char *name, phl_outcome *outcome);

/*
 * An outcome that is done when the name is bound with a version above `seen`, which is at once if
 * it already is. PHL_NEXT waits for the next binding. The result is the version, as a uint64_t.
 */
#define PHL_NEXT UINT64_MAX
PHL_EXPORT int phl_watch(phl_connection *connection, const char *name, uint64_t seen,
                         phl_outcome *outcome);

/* Buffers */

/*
 * Queues the client for a turn on the value, with any mode but PHL_LAZY. The outcome is done when
 * the buffer is granted, and otherwise ends as a job with that access would. Either way the buffer
 * must be released.
 */
PHL_EXPORT int phl_acquire(phl_value value, uint32_t mode, phl_buffer *buffer,
                           phl_outcome *outcome);

/*
 * Waits for the grant and points into the store, through a read-only mapping for PHL_READ. *data
 * is NULL when there is no data. Returns -EAGAIN if the time ran out, and the code of a failed
 * epoch or -ECANCELED if the buffer was denied. `size` may be NULL.
 */
PHL_EXPORT int phl_buffer_map(phl_buffer buffer, int64_t timeout, void **data, size_t *size);

/* A granted buffer has `rows` rows of size / rows bytes, which start `stride` bytes apart. */
PHL_EXPORT int phl_buffer_shape(phl_buffer buffer, size_t *rows, size_t *stride);

/* Waits for the grant, then constructs or resizes. Earlier pointers are invalid afterwards. */
PHL_EXPORT int phl_buffer_resize(phl_buffer buffer, size_t size, void **data);

/* Ends the access and frees the handle. A buffer that was never mapped leaves the value alone. */
PHL_EXPORT int phl_buffer_release(phl_buffer buffer);

/* Releases the buffer as a writer that failed, so that later accesses get this error. */
PHL_EXPORT int phl_buffer_fail(phl_buffer buffer, int code, const char *message);

#ifdef __cplusplus
}
#endif
#endif
