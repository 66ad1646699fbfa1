/* One call on a client's file. A read or a write may come out short. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

enum move_kind {
    MOVE_READ,
    MOVE_WRITE,
    MOVE_MEASURE, /* its result is the size of the file */
};

struct move {
    int fd;
    enum move_kind kind;
    bool stream;    /* the other end decides how long it takes */
    int64_t offset; /* or -1 for the file's position */
    const struct iovec *pieces;
    unsigned piece_count;
};
