/* An io_uring for moves. It belongs to the thread that made it, whom any of its calls may block. */
#pragma once

#include "daemon/io/file/move.h"

struct uring;

/* NULL if the system forbids io_uring, or something is in short supply. */
struct uring *uring_new(void);

/* No move is left in it. */
void uring_free(struct uring *uring);

/*
 * These two make no system call, and return false if there is no room before the next submit. The
 * tag is not NULL. A cancel can miss a move that is changing hands inside the kernel.
 */
bool uring_add_move(struct uring *uring, const struct move *move, void *tag);
bool uring_add_cancel(struct uring *uring, void *tag);

/* Returns false if the kernel left some for the next call, as it does when short of memory. */
bool uring_submit(struct uring *uring);

/* The tag of a move that has ended, with its bytes or a negative errno. NULL if there is none. */
void *uring_take(struct uring *uring, int64_t *result);

/* Sleeps until a move ends, uring_wake() or the time `until`. It may return sooner. */
void uring_sleep(struct uring *uring, uint64_t until);

/* The only call for other threads. */
void uring_wake(struct uring *uring);
