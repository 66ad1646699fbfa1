/*
 * A run is the state of one loop's job. The job's helpers reach it through a plain pointer, and use
 * the job's buffers too. That is safe because a parent keeps both until its children have ended,
 * and the store never moves.
 *
 * While a pass has helpers, nothing here changes but the pass's `next` and the failure. Clients can
 * write to the scratch value, like all of the store, so no number from there is used as an index
 * unchecked.
 */
#pragma once

#include "daemon/base/limits.h"

#include <phalanstery/parallel.h>

#include <pthread.h>
#include <stdatomic.h>

enum {
    RUN_OPERANDS = 16,
    RUN_STEP_NS = 1000000, /* a step yields after this long */
    RUN_CACHE_LINE = 64,
    RUN_IN = 0,
    RUN_OUT = 1,
};

/* One of the job's buffers. */
struct operand {
    char *data;
    size_t size;
    size_t rows; /* above 1 only if there are gaps between them */
    size_t stride;
    size_t row_length; /* in elements, or 0 unless a chunk must end with its row */
};

struct run;

/* Processes the elements from `first` up to `end`. */
typedef void pass_work(struct run *run, phl_job *job, size_t first, size_t end);

struct pass {
    pass_work *work;
    size_t grain; /* a power of two, of which each claim is a multiple */
    /* Picoseconds for an element in the last such pass, or 0 if unknown. It may be NULL. */
    uint64_t *cost;
    unsigned workers;    /* 0 until the job has decided on helpers */
    size_t own_elements; /* what the job itself has processed, and in what time */
    uint64_t own_ns;
    atomic_size_t next; /* the first element that nobody has claimed */
};

/* A stage of the job. Before it returns PHL_DONE, it sets `stage` to the next one or to NULL. */
typedef phl_step run_stage(struct run *run, phl_job *job);

struct run {
    const phl_loop *loop; /* NULL before the first step, and then `known_loop` */
    phl_loop known_loop;
    const void *args;
    size_t args_size;
    size_t total;
    size_t operand_count;
    struct operand operands[RUN_OPERANDS];
    bool has_rows;
    bool forbids_helpers;

    size_t block_length; /* in elements */
    size_t block_count;
    size_t slot_size;
    char *slots; /* the scratch value, with one slot for each block */
    size_t kept; /* by a filter */

    atomic_size_t failed_at; /* the first element of the earliest chunk that failed, or SIZE_MAX */
    pthread_mutex_t failure_lock; /* guards the next two, and changes of `failed_at` */
    int code;
    char message[LIMIT_MESSAGE];

    /* Only the job itself uses these. */
    run_stage *stage, *after_pass;
    size_t awaited_operands;
    size_t claim_length;
    size_t tree_width, tree_at;
    uint64_t progress_at;

    struct pass pass;
};

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* How many groups of `length` it takes to hold `count`. */
static inline size_t groups_of(size_t count, size_t length)
{
    return count / length + (count % length > 0);
}

static inline bool operand_is_aligned(const struct operand *operand, size_t alignment)
{
    return ((uintptr_t)operand->data | (operand->rows > 1 ? operand->stride : 0)) % alignment == 0;
}

static inline char *operand_element(const struct operand *operand, size_t index, size_t size)
{
    size_t length = operand->row_length;
    if (!length)
        return operand->data + index * size;
    return operand->data + index / length * operand->stride + index % length * size;
}
