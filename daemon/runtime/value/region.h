/* The bytes of a value that an alias, a part or a buffer covers. */
#pragma once

#include <stddef.h>

/* `rows` runs of `row_size` bytes, `stride` apart. */
struct region {
    size_t offset, row_size, rows, stride;
};

static inline size_t region_end(struct region region)
{
    return region.offset + (region.rows - 1) * region.stride + region.row_size;
}
