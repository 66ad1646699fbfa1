/* One read or write, which may come out short. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

struct move {
    int fd;
    bool writes;
    bool stream;    /* the other end decides how long it takes */
    int64_t offset; /* or -1 for the file's position */
    const struct iovec *pieces;
    unsigned piece_count;
};
