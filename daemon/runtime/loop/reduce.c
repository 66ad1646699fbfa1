/*
 * Reduce. Each block is summed into a slot of its own, and the slots are added as a binary tree.
 * Neither the blocks nor the tree depend on the workers, so the bits of the result do not either.
 */
#include "daemon/base/clock.h"
#include "daemon/runtime/loop/chunk.h"
#include "daemon/runtime/loop/kinds.h"
#include "daemon/runtime/loop/operand.h"
#include "daemon/runtime/loop/pass.h"

#include <string.h>

enum {
    SLOTS_BYTES = 4 << 20, /* large sums get fewer blocks, to stay below this */
    FEWEST_BLOCKS = 16,
    ADDS_PER_CLOCK_READ = 16,
};

static char *slot_at(const struct run *run, size_t block)
{
    return run->slots + block * run->slot_size;
}

/* A block in several rows is summed row by row, through the second half of its slot. */
static bool sum_block(struct run *run, phl_job *job, size_t first, size_t end)
{
    char *sum = slot_at(run, first / run->block_length);
    size_t count = chunk_length(run, first, end);
    bool good = chunk_process(run, job, first, sum, count);
    while (good && (first += count) < end) {
        char *row = memset(sum + run->slot_size / 2, 0, run->loop->out_size);
        count = chunk_length(run, first, end);
        good = chunk_process(run, job, first, row, count) &&
               chunk_call(run, job, run->loop->add, first, row, sum, 0);
    }
    return good;
}

static void sum_blocks(struct run *run, phl_job *job, size_t first, size_t end)
{
    while (first < end && sum_block(run, job, first, smaller(first + run->block_length, end)))
        first += run->block_length;
}

static phl_step return_result(struct run *run, phl_job *job)
{
    size_t size = run->loop->out_size;
    phl_step step = operands_make_output(run, job, size, 1, 1);
    if (step != PHL_DONE)
        return step;
    const struct operand *out = &run->operands[RUN_OUT];
    size_t row_size = size / out->rows;
    for (size_t row = 0; row < out->rows; row++)
        memcpy(out->data + row * out->stride, run->slots + row * row_size, row_size);
    run->stage = NULL;
    return size <= PHL_RESULT_MAX ? phl_return(job, run->slots, size) : PHL_DONE;
}

static phl_step add_slots(struct run *run, phl_job *job)
{
    uint64_t began = now_ns();
    for (size_t adds = 1; run->tree_width < run->block_count; adds++) {
        size_t left = run->tree_at;
        if (!chunk_call(run, job, run->loop->add, left * run->block_length,
                        slot_at(run, left + run->tree_width), slot_at(run, left), 0))
            return run_report(run, job);
        run->tree_at += 2 * run->tree_width;
        if (run->tree_at + run->tree_width >= run->block_count) {
            run->tree_at = 0;
            run->tree_width *= 2;
        }
        if (adds % ADDS_PER_CLOCK_READ == 0 && now_ns() - began >= RUN_STEP_NS)
            return PHL_YIELD;
    }
    return return_result(run, job);
}

phl_step reduce_begin(struct run *run, phl_job *job)
{
    size_t lines = groups_of(run->loop->out_size, RUN_CACHE_LINE);
    size_t most_blocks = SLOTS_BYTES / RUN_CACHE_LINE / lines;
    size_t length = block_length_for(run->total);
    while (groups_of(run->total, length) >
           (most_blocks > FEWEST_BLOCKS ? most_blocks : FEWEST_BLOCKS))
        length *= 2;
    phl_step step =
        operands_make_slots(run, job, length, lines * RUN_CACHE_LINE * (run->has_rows ? 2 : 1));
    if (step != PHL_DONE)
        return step;
    run->tree_width = 1;
    if (run->total > 0)
        return pass_begin(run, sum_blocks, length, run->loop->cost, add_slots);
    return chunk_process(run, job, 0, run->slots, 0) ? return_result(run, job)
                                                     : run_report(run, job);
}
