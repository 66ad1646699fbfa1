/* A partition divides a value into parts, each with an epoch queue of its own. */
#pragma once

#include "daemon/base/budget.h"
#include "daemon/runtime/value/queue.h"
#include "daemon/runtime/value/region.h"

#include <stdalign.h>

struct part {
    alignas(64) struct queue queue;
    struct region region;
};

/* The plain value's own queue serves for the bytes that no part covers. */
struct partition {
    atomic_size_t refs;
    struct charge charge;
    bool removed;
    size_t extent;  /* the size that the value needs */
    size_t covered; /* the bytes in all parts together */
    size_t count;
    struct part parts[];
};

/* Makes a partition whose regions, `extent` and `covered` the caller must fill in. */
struct partition *partition_new(size_t count, struct error **error);

/* Makes a partition of byte ranges, which must not be empty or overlap. */
struct partition *partition_of_ranges(const uint64_t *offsets, const uint64_t *sizes, size_t count,
                                      struct error **error);

/* Cuts a matrix into `count` tiles. Of both regions, only `rows` and `row_size` are read. */
struct partition *partition_of_tiles(struct region matrix, struct region tile, size_t count,
                                     struct error **error);

/* Charges the partition to the budget until it is freed. */
MUST_USE struct error *partition_charge(struct partition *partition, struct budget *budget);

/* Both accept NULL. */
struct partition *partition_ref(struct partition *partition);
void partition_unref(struct partition *partition);
