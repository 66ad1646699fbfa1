/*
 * The daemon's copy of a descriptor that a client has passed. The daemon opens no path for a
 * client. The file's handle, its jobs and its waits hold references to it, from any thread. A
 * helper thread examines the descriptor at first and closes it in the end, since both can hang.
 */
#pragma once

#include "daemon/io/event/alarm.h"
#include "daemon/io/event/helper_thread.h"
#include "daemon/io/event/io_context.h"
#include "daemon/io/event/wait.h"
#include "daemon/io/file/file_kind.h"
#include "daemon/io/file/io_op.h"
#include "daemon/runtime/outcome/future.h"
#include "daemon/runtime/user/user.h"
#include "daemon/runtime/value/value.h"

enum {
    FILE_WAITS_MOST = 50000 /* that clients may have on one file */
};

struct file;

/* How many files one user has. */
struct file_count {
    struct meter open;
    struct meter held; /* includes those that are being closed, which may take for ever */
};

/* Called on any thread if close() has failed after a write, when no job is left to report that. */
typedef void file_loss_reporter(const struct file *file, const char *path, int code);

/* The caller's part of a file_open() that has not finished. */
struct file_opening {
    /* Called on the event loop. It takes over the file or the error, and the other is NULL. */
    void (*finished)(struct file_opening *opening, struct file *file, struct error *error);
    file_loss_reporter *report_loss;
};

struct file {
    atomic_size_t refs;
    int fd;
    struct file_kind kind;
    struct io *io;
    uint32_t uid;
    pid_t client;                              /* the process that has passed it, or 0 */
    struct io_queue *ring_queue, *plain_queue; /* see io_op_suits_ring() */
    atomic_uint waits;                         /* how many wait for its readiness */
    struct waitable waitable;

    /* Values without contents, whose queues put the transfers in order: see transfer.c. */
    struct value *order, *output, *written;
    /* The last read that took bytes at the position. The job that holds `order` uses this. */
    struct outcome *last_reader;
    /* There has been a write since the last flush. The job that holds `written` uses this. */
    bool needs_flush;

    struct charge open, held;     /* against the user's file_count */
    struct file_opening *opening; /* NULL after file_abandon() */
    file_loss_reporter *report_loss;
    struct error *error; /* why the file is refused, until its opening finishes */
    bool privileged;
    struct helper_thread helper;
    struct work release;
    struct alarm closing; /* paces closes: a session may leave thousands, each with a thread */
};

/*
 * Whether the remaining descriptors should be kept for users who have few. `newest` is a descriptor
 * that has just been made.
 */
bool descriptors_are_scarce(int newest);

/*
 * Takes over the descriptor, even if it fails, and examines it on a helper thread. The caller gets
 * the file from `opening->finished`, and may pass the returned pointer only to file_abandon().
 */
struct file *file_open(struct io *io, const struct owner *owner, struct file_count *count, int fd,
                       bool privileged, struct file_opening *opening, struct error **error);

/* Cancels an opening that has not finished. Its `finished` will not be called. */
void file_abandon(struct file *file);

static inline struct file *file_ref(struct file *file)
{
    atomic_fetch_add_explicit(&file->refs, 1, memory_order_relaxed);
    return file;
}

/* Accepts NULL. Dropping the last reference defers the closing to the worklist. */
static inline void file_unref(struct file *file)
{
    if (file && atomic_fetch_sub_explicit(&file->refs, 1, memory_order_acq_rel) == 1) {
        charge_release(&file->open);
        defer(&file->release);
    }
}

/* Calls io_queue_start() with the file's queue that suits the operation. */
struct outcome *file_start_op(struct file *file, const struct io_op *op, struct future_spec from);

/* Fails unless the file is open for each of PHL_READABLE and PHL_WRITABLE that is in `events`. */
MUST_USE struct error *file_check_open_for(const struct file *file, uint32_t events);

/* Calls wait_for_fd() for the file, which stays open as long as the wait needs it. */
struct outcome *wait_for_file(struct file *file, uint32_t events, struct future_spec from);
