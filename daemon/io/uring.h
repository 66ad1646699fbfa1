/* Moves through io_uring. Any thread may start one. */
#pragma once

#include "daemon/core/token.h"
#include "daemon/io/io.h"
#include "daemon/io/move.h"

/* NULL without memory. */
struct uring *uring_new(struct io *io);

/* No move is left. Accepts NULL. */
void uring_free(struct uring *uring);

/*
 * Returns an outcome that stops when the kernel has let go of the move's memory, also after a
 * cancel. The pieces and the descriptor must last until then. Returns NULL, and has done nothing,
 * if the system forbids io_uring or something is in short supply.
 */
struct outcome *uring_start(struct uring *uring, const struct move *move, struct provenance from);

/* Whether uring_start() will never succeed. */
bool uring_is_forbidden(struct uring *uring);

/* The bytes that a move which has stopped did move, or a negative errno. */
int64_t uring_result(struct outcome *outcome);
