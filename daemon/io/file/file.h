/* The daemon's copy of a client's descriptor. Its handle, its jobs and its waits refer to it. */
#pragma once

#include "daemon/io/event/alarm.h"
#include "daemon/io/event/fd_watch.h"
#include "daemon/io/event/helper_thread.h"
#include "daemon/io/file/io.h"
#include "daemon/io/file/move.h"
#include "daemon/io/file/nature.h"
#include "daemon/runtime/outcome/future.h"
#include "daemon/runtime/user/user.h"
#include "daemon/runtime/value/value.h"

struct file;

/* One user's. */
struct file_count {
    struct meter open;
    struct meter held; /* also those that are being closed, which may never end */
};

/* Reports from any thread that close() has failed after a write, and that no job can tell. */
typedef void file_loss_reporter(const struct file *file, const char *path, int code);

/* A file on its way in. */
struct file_opening {
    /* On the event loop. The callee gets either the file or an error. */
    void (*finished)(struct file_opening *opening, struct file *file, struct error *error);
    file_loss_reporter *report_loss;
};

struct file {
    atomic_size_t refs;
    int fd;
    struct nature nature;
    struct io *io;
    uint32_t uid;
    pid_t client;                              /* that has passed it, or 0 */
    struct io_queue *ring_queue, *plain_queue; /* for its moves */
    atomic_uint waits;                         /* for its readiness */
    struct fd_watches watches;

    /* Values without contents, whose queues put the transfers in order: see transfer.c. */
    struct value *order, *output, *written;
    struct outcome *last_reader; /* that took bytes at the position; for the holder of `order` */
    bool needs_flush; /* it has had a write since its last; for the holder of `written` */

    struct charge open, held;     /* as in a file_count */
    struct file_opening *opening; /* or NULL */
    file_loss_reporter *report_loss;
    struct error *error; /* why it is refused, until its opening finishes */
    bool privileged;
    struct helper_thread aside;
    struct work release;
    struct alarm closing; /* since a session may leave thousands, and each takes a thread */
};

/* Whether what is left should be kept for users who have few. `newest` has just been made. */
bool descriptors_are_scarce(int newest);

/*
 * Takes over the descriptor, whatever it returns, and looks at it away from the event loop. The
 * result is only for file_abandon().
 */
struct file *file_open(struct io *io, const struct owner *owner, struct file_count *count, int fd,
                       bool privileged, struct file_opening *opening, struct error **error);

/* Takes back an opening that has not finished. */
void file_abandon(struct file *file);

static inline struct file *file_ref(struct file *file)
{
    atomic_fetch_add_explicit(&file->refs, 1, memory_order_relaxed);
    return file;
}

/* Accepts NULL. The last reference defers the closing. */
static inline void file_unref(struct file *file)
{
    if (file && atomic_fetch_sub_explicit(&file->refs, 1, memory_order_acq_rel) == 1) {
        charge_release(&file->open);
        defer(&file->release);
    }
}

/* As io_queue_start(), in the queue that suits the move. */
struct outcome *file_start_move(struct file *file, const struct move *move, struct provenance from);

/* Whether it is open for each of PHL_READABLE and PHL_WRITABLE that is in `events`. */
MUST_USE struct error *file_check_open_for(const struct file *file, uint32_t events);
