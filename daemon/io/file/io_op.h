/* An I/O operation is one system call on a client's file. A read or a write may come out short. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

enum io_op_kind {
    IO_OP_READ,
    IO_OP_WRITE,
    IO_OP_MEASURE, /* the result is the size of the file */
    IO_OP_SYNC,
    IO_OP_FLUSH, /* the result is that of a close() */
};

struct io_op {
    int fd;
    enum io_op_kind kind;
    bool stream;    /* the other end decides how long it takes */
    int64_t offset; /* or -1 for the file's position */
    const struct iovec *pieces;
    unsigned piece_count;
    dev_t terminal; /* for a read from a terminal, or else 0 */
    pid_t reader;   /* the process for which it reads, or 0 */
};

/* A result that is no errno. Nothing was read, because the reader is in the background. */
#define IO_OP_IN_BACKGROUND INT64_MIN

/*
 * Whether io_uring may carry out the operation. io_uring takes no lock on a file's position, and so
 * would lose the update of anyone who uses the same open file meanwhile. And a read of a terminal
 * could stay in the ring after its reader has gone to the background.
 */
static inline bool io_op_suits_ring(const struct io_op *op)
{
    if (op->kind != IO_OP_READ && op->kind != IO_OP_WRITE)
        return false;
    return op->stream ? !op->terminal : op->offset >= 0;
}
