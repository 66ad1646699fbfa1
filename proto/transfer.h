/* The arguments of a job whose kernel is a file, in the machine's byte order. */
#pragma once

#include <assert.h>
#include <stdint.h>

#define TRANSFER_HERE UINT64_MAX
#define TRANSFER_TO_END UINT64_MAX

enum {
    TRANSFER_SOME = 1 << 0, /* a read ends as soon as it has any bytes */
};

struct transfer_args {
    uint64_t offset;
    uint64_t size; /* 0 for a write */
    uint64_t flags;
};

static_assert(sizeof(struct transfer_args) == 24, "clients in other languages rely on this");
