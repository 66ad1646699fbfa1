/* One call on a client's file. A read or a write may come out short. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

enum move_kind {
    MOVE_READ,
    MOVE_WRITE,
    MOVE_MEASURE, /* its result is the size of the file */
    MOVE_SYNC,
    MOVE_FLUSH, /* its result is that of a close() */
};

struct move {
    int fd;
    enum move_kind kind;
    bool stream;    /* the other end decides how long it takes */
    int64_t offset; /* or -1 for the file's position */
    const struct iovec *pieces;
    unsigned piece_count;
    dev_t terminal; /* that a read is from, or 0 */
    pid_t reader;   /* for whom, or 0 */
};

/* A result that is no errno: nothing was read, because the reader is in the background. */
#define MOVE_IN_BACKGROUND INT64_MIN

/*
 * Whether io_uring may make the move. It takes no lock on a file's position, and so would lose the
 * update of anyone who uses the same open file meanwhile. A read of a terminal could stay in the
 * ring after its reader has gone to the background.
 */
static inline bool move_suits_ring(const struct move *move)
{
    if (move->kind != MOVE_READ && move->kind != MOVE_WRITE)
        return false;
    return move->stream ? !move->terminal : move->offset >= 0;
}
