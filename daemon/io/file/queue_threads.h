/* Starts I/O operations, and runs the threads that carry them out for each queue. */
#pragma once

#include "daemon/io/file/queue.h"

/*
 * From any thread. Returns an outcome that stops only when Linux no longer uses the operation's
 * memory, even after a cancel. The pieces, the descriptor and a reference to the queue must last
 * until then. Without memory or a thread it returns NULL, and has done nothing.
 */
struct outcome *io_queue_start(struct io_queue *queue, const struct io_op *op,
                               struct future_spec from);

/* Makes the threads exit once they have no operation. helper_threads_end() then waits for them. */
void io_queues_stop(void);
