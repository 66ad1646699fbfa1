/* An io_uring for I/O operations. It belongs to the thread that made it. Any call may block. */
#pragma once

#include "daemon/io/file/io_op.h"

struct uring;

/* Returns NULL if the system forbids io_uring, or lacks memory or descriptors. */
struct uring *uring_new(void);

/* No operation may be left in the ring. */
void uring_free(struct uring *uring);

/*
 * These two make no system call, and return false if the ring is full until the next submit. `tag`
 * names the operation, and is not NULL. A cancel can miss an operation that Linux is just passing
 * between its threads.
 */
bool uring_add_op(struct uring *uring, const struct io_op *op, void *tag);
bool uring_add_cancel(struct uring *uring, void *tag);

/* Returns false if Linux left some entries for the next call, as it does when short of memory. */
bool uring_submit(struct uring *uring);

/* Returns the tag of an operation that has ended and sets *result, or returns NULL. */
void *uring_take(struct uring *uring, int64_t *result);

/* Sleeps until an operation ends, uring_wake() is called or it is `until`, at the longest. */
void uring_sleep(struct uring *uring, uint64_t until);

/* This is the only function that other threads may call. */
void uring_wake(struct uring *uring);
