/* The arguments of a transfer, which is a job on a file, in the machine's byte order. */
#pragma once

#include <assert.h>
#include <stdint.h>

#define TRANSFER_HERE UINT64_MAX
#define TRANSFER_TO_END UINT64_MAX

enum {
    TRANSFER_SOME = 1 << 0, /* a read ends as soon as it has any bytes */
    /* Each of these two is the only flag of its job, which has no access, offset or size. */
    TRANSFER_SYNC = 1 << 1,
    TRANSFER_FLUSH = 1 << 2,
};

struct transfer_args {
    uint64_t offset;
    uint64_t size; /* 0 for a write */
    uint64_t flags;
};

static_assert(sizeof(struct transfer_args) == 24, "clients in other languages rely on this");
