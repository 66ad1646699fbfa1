#include "daemon/runtime/value/partition.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static size_t size_with(size_t count)
{
    return sizeof(struct partition) + count * sizeof(struct part);
}

struct refusal partition_new(size_t count, struct partition **made)
{
    if (count == 0)
        return REFUSED(EINVAL, "a partition needs at least one part");
    size_t size = size_with(count);
    *made = aligned_alloc(alignof(struct partition), size);
    if (!*made)
        return REFUSED_FOR_MEMORY;
    memset(*made, 0, size);
    atomic_init(&(*made)->refs, 1);
    (*made)->count = count;
    return ACCEPTED;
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

static struct refusal measure_sorted_ranges(struct partition *partition)
{
    for (size_t i = 0; i < partition->count; i++) {
        const struct region *range = &partition->parts[i].region;
        if (range->row_size == 0)
            return REFUSED(EINVAL, "a range of a partition is empty");
        if (range->offset < partition->extent)
            return REFUSED(EINVAL, "the ranges of a partition overlap");
        if (__builtin_add_overflow(range->offset, range->row_size, &partition->extent))
            return REFUSED(ERANGE, "a range of a partition ends past any possible size");
        partition->covered += range->row_size;
    }
    return ACCEPTED;
}

struct refusal partition_of_ranges(const uint64_t *offsets, const uint64_t *sizes, size_t count,
                                   struct partition **made)
{
    struct refusal refusal = partition_new(count, made);
    if (refusal.code)
        return refusal;
    lay_out_ranges(*made, offsets, sizes);
    qsort((*made)->parts, count, sizeof(struct part), compare_offsets);
    refusal = measure_sorted_ranges(*made);
    if (refusal.code)
        partition_unref(*made);
    else
        lay_out_ranges(*made, offsets, sizes);
    return refusal;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

struct refusal partition_of_tiles(struct region matrix, struct region tile, size_t count,
                                  struct partition **made)
{
    size_t size;
    if (!matrix.rows || !matrix.row_size || !tile.rows || !tile.row_size)
        return REFUSED(EINVAL, "a matrix and its tiles need at least one row and one byte in it");
    if (__builtin_mul_overflow(matrix.rows, matrix.row_size, &size))
        return REFUSED(ERANGE, "the matrix is larger than any possible value");
    size_t across = (matrix.row_size - 1) / tile.row_size + 1;
    size_t down = (matrix.rows - 1) / tile.rows + 1;
    if (across * down != count)
        return REFUSED(EINVAL, "the count of parts is not the number of tiles in the matrix");
    struct refusal refusal = partition_new(count, made);
    if (refusal.code)
        return refusal;

    (*made)->extent = (*made)->covered = size;
    for (size_t i = 0; i < count; i++) {
        size_t row = i / across * tile.rows;
        size_t column = i % across * tile.row_size;
        (*made)->parts[i].region = (struct region){
            .offset = row * matrix.row_size + column,
            .row_size = smaller(tile.row_size, matrix.row_size - column),
            .rows = smaller(tile.rows, matrix.rows - row),
            .stride = matrix.row_size,
        };
    }
    return ACCEPTED;
}

bool partition_charge(struct partition *partition, struct budget *budget)
{
    if (budget_charge(budget, size_with(partition->count)))
        partition->budget = budget;
    return partition->budget;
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
    if (partition->budget)
        budget_refund(partition->budget, size_with(partition->count));
    free(partition);
}
