#include "daemon/runtime/value/partition.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static size_t size_with(size_t count)
{
    return sizeof(struct partition) + count * sizeof(struct part);
}

struct partition *partition_new(size_t count, struct error **error)
{
    if (count == 0)
        return error_set(error, error_new(-EINVAL, "a partition needs at least one part"));
    size_t size = size_with(count);
    struct partition *partition = aligned_alloc(alignof(struct partition), size);
    if (!partition)
        return error_set(error, error_no_memory());
    memset(partition, 0, size);
    atomic_init(&partition->refs, 1);
    partition->count = count;
    return partition;
}

static int compare_offsets(const void *left, const void *right)
{
    size_t a = ((const struct part *)left)->region.offset;
    size_t b = ((const struct part *)right)->region.offset;
    return (a > b) - (a < b);
}

static void lay_out_ranges(struct partition *partition, const uint64_t *offsets,
                           const uint64_t *sizes)
{
    for (size_t i = 0; i < partition->count; i++)
        partition->parts[i].region = (struct region){offsets[i], sizes[i], 1, sizes[i]};
}

static struct error *measure_sorted_ranges(struct partition *partition)
{
    for (size_t i = 0; i < partition->count; i++) {
        const struct region *range = &partition->parts[i].region;
        if (range->row_size == 0)
            return error_new(-EINVAL, "a range of a partition is empty");
        if (range->offset < partition->extent)
            return error_new(-EINVAL, "the ranges of a partition overlap");
        if (__builtin_add_overflow(range->offset, range->row_size, &partition->extent))
            return error_new(-ERANGE, "a range of a partition ends past any possible size");
        partition->covered += range->row_size;
    }
    return NULL;
}

struct partition *partition_of_ranges(const uint64_t *offsets, const uint64_t *sizes, size_t count,
                                      struct error **error)
{
    struct partition *partition = partition_new(count, error);
    if (!partition)
        return NULL;
    lay_out_ranges(partition, offsets, sizes);
    qsort(partition->parts, count, sizeof(struct part), compare_offsets);
    struct error *invalid = measure_sorted_ranges(partition);
    if (invalid) {
        partition_unref(partition);
        return error_set(error, invalid);
    }
    lay_out_ranges(partition, offsets, sizes);
    return partition;
}

struct partition *partition_of_tiles(struct region matrix, struct region tile, size_t count,
                                     struct error **error)
{
    size_t size;
    if (!matrix.rows || !matrix.row_size || !tile.rows || !tile.row_size)
        return error_set(
            error,
            error_new(-EINVAL, "a matrix and its tiles need at least one row and one byte in it"));
    if (__builtin_mul_overflow(matrix.rows, matrix.row_size, &size))
        return error_set(error, error_new(-ERANGE, "the matrix is larger than any possible value"));
    size_t across = (matrix.row_size - 1) / tile.row_size + 1;
    size_t down = (matrix.rows - 1) / tile.rows + 1;
    if (across * down != count)
        return error_set(
            error,
            error_new(-EINVAL, "the count of parts is not the number of tiles in the matrix"));
    struct partition *partition = partition_new(count, error);
    if (!partition)
        return NULL;

    partition->extent = partition->covered = size;
    for (size_t i = 0; i < count; i++) {
        size_t row = i / across * tile.rows;
        size_t column = i % across * tile.row_size;
        partition->parts[i].region = (struct region){
            .offset = row * matrix.row_size + column,
            .row_size = MIN(tile.row_size, matrix.row_size - column),
            .rows = MIN(tile.rows, matrix.rows - row),
            .stride = matrix.row_size,
        };
    }
    return partition;
}

struct error *partition_charge(struct partition *partition, struct budget *budget)
{
    return budget_charge(budget, &partition->charge, size_with(partition->count));
}

struct partition *partition_ref(struct partition *partition)
{
    if (partition)
        atomic_fetch_add_explicit(&partition->refs, 1, memory_order_relaxed);
    return partition;
}

void partition_unref(struct partition *partition)
{
    if (!partition || atomic_fetch_sub_explicit(&partition->refs, 1, memory_order_acq_rel) != 1)
        return;
    for (size_t i = 0; i < partition->count; i++)
        queue_deinit(&partition->parts[i].queue);
    charge_release(&partition->charge);
    free(partition);
}
