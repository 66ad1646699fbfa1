/* Moves by plain system calls, where there is no io_uring. */
#pragma once

#include "daemon/io/move.h"

void direct_init(void);

/*
 * Returns the bytes moved or a negative errno. It does not wait for a stream: one that is not
 * ready after all gives -EAGAIN or -EINTR.
 */
int64_t direct_move(const struct move *move);
