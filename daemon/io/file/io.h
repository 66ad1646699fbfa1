/* Starts and stops the daemon's file I/O. */
#pragma once

#include "daemon/io/event/io_context.h"

/* Sets up signals. It takes no descriptor and starts no thread until a transfer needs them. */
void io_init(struct io *io, struct event_base *loop, struct executor *executor);

/* Follows the end of all jobs, handles and workers. Accepts a struct that is all zeros. */
void io_deinit(struct io *io);
