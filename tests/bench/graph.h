/*
 * The shape of the workload `graph`. There are two rows of cells, and the jobs are numbered row by
 * row. A job changes the cell of its column in one row, and reads up to 16 cells of the other.
 */
#ifndef BENCH_GRAPH_H
#define BENCH_GRAPH_H

#include "tests/bench/arithmetic.h"

#define GRAPH_CELL_TYPE "cell"

enum {
    GRAPH_WIDTH = 16,
    GRAPH_CELLS = 2 * GRAPH_WIDTH,
    GRAPH_MAX_ACCESSES = GRAPH_WIDTH + 1,
    GRAPH_MIXED = 0, /* in place of a number of accesses: the jobs go through all the numbers */
};

static inline uint64_t graph_jobs(uint64_t rows)
{
    return rows * GRAPH_WIDTH;
}

static inline unsigned graph_read_count(uint64_t job, unsigned accesses)
{
    return accesses == GRAPH_MIXED ? (unsigned)(job % GRAPH_MAX_ACCESSES) : accesses - 1;
}

static inline unsigned graph_written_cell(uint64_t job)
{
    return job % GRAPH_CELLS;
}

/* The reads start in the job's own column and go to the right, around the row. */
static inline unsigned graph_read_cell(uint64_t job, unsigned read)
{
    return (1 - job / GRAPH_WIDTH % 2) * GRAPH_WIDTH + (job + read) % GRAPH_WIDTH;
}

/* The new content of a cell, from its old content folded with all that the job has read. */
static inline uint64_t graph_update(uint64_t folded, uint64_t job, uint64_t grain)
{
    return churn(scramble(folded + job), grain);
}

#endif
