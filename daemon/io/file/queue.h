/*
 * A user's moves of one kind on one file system, or on one kind of stream. Each queue has threads,
 * and perhaps an io_uring, of its own while it has moves, so one that hangs holds up no other.
 */
#pragma once

#include "daemon/io/file/io.h"
#include "daemon/io/file/move.h"
#include "daemon/runtime/outcome/future.h"

#include <sys/types.h>

struct io_queue;

enum io_queue_kind {
    IO_QUEUE_OFFSETS,
    IO_QUEUE_STREAMS,
    IO_QUEUE_PLAIN, /* the moves that do not suit a ring */
};

/* Both belong to the event loop. The first finds or makes one, and returns NULL without memory. */
struct io_queue *io_queue_ref(struct io *io, uint32_t uid, dev_t device, enum io_queue_kind kind);
void io_queue_unref(struct io_queue *queue); /* accepts NULL */

/*
 * From any thread. Returns an outcome that stops when the system has let go of the move's memory,
 * also after a cancel. The pieces, the descriptor and a reference to the queue must last until
 * then. Returns NULL, and has done nothing, without memory or a thread.
 */
struct outcome *io_queue_start(struct io_queue *queue, const struct move *move,
                               struct provenance from);

/* The bytes that a move which has stopped did move, or a negative errno. */
int64_t move_result(struct outcome *outcome);

/* Whether it was stopped by io_queues_abandon(). What it uses must then never be freed. */
bool move_was_abandoned(struct outcome *outcome);

/* Whether any move has not stopped. */
bool io_queues_are_busy(void);

/* For a daemon that stops: gives up the moves that are under way. Returns how many it has in all.
 */
size_t io_queues_abandon(void);

/* Makes the threads end as soon as they have no move. helper_threads_end() then waits for them. */
void io_queues_stop(void);
