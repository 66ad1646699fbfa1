/* Moves by plain system calls, where io_uring is missing or does not suit. */
#pragma once

#include "daemon/io/file/move.h"

void direct_init(void);

/*
 * Returns the bytes moved or a negative errno. It does not wait for a stream: one that is not
 * ready after all gives -EAGAIN or -EINTR. A terminal may give MOVE_IN_BACKGROUND.
 */
int64_t direct_move(const struct move *move);
