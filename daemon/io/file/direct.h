/* Carries out I/O operations by plain system calls, where io_uring is missing or does not suit. */
#pragma once

#include "daemon/io/file/io_op.h"

/* Installs the handler of the signal that interrupts such a call. */
void direct_init(void);

/*
 * Returns the operation's result, or a negative errno. It does not wait for a stream: one that is
 * not ready after all gives -EAGAIN or -EINTR. A terminal may give IO_OP_IN_BACKGROUND.
 */
int64_t direct_run(const struct io_op *op);
