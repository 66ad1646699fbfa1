/*
 * A peer runs the benchmark's workloads without Phalanstery. Its pool is started before the clock,
 * and what it has built is freed after it. Each job is a task of its own, made inside the timing.
 */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "tests/bench/arithmetic.h"
#include "tests/bench/doubles.h"
#include "tests/bench/graph.h"
#include "tests/bench/keys.h"
#include "tests/bench/tally.h"
#include "tests/bench/trees.h"

#include <stdalign.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Returns the checksum. */
typedef uint64_t peer_workload(uint64_t n, uint64_t grain);

/* A peer leaves out what it has no use for, or cannot do. */
struct peer {
    void (*start)(void);
    void (*stop)(void);
    peer_workload *independent;
    peer_workload *chain;
    peer_workload *stencil;
    peer_workload *graph;
    peer_workload *fib;
    peer_workload *queens;
    peer_workload *tree;
    peer_workload *sort;
    peer_workload *quicksort;
    peer_workload *first_map;
    peer_workload *roundtrip;
    peer_workload *temporaries;
    peer_workload *handoff;
};

/* Each program defines this. */
extern const struct peer peer;

struct cell {
    alignas(64) uint64_t value; /* a cache line each */
};

/* Each cell starts as the number of its column. The chain works on the first. */
extern struct cell rows[2][STENCIL_WIDTH];

static inline void independent_job(uint64_t number, uint64_t grain)
{
    tally_add(churn(number, grain));
}

static inline void chain_job(uint64_t term)
{
    rows[0][0].value = fold(rows[0][0].value, term);
}

static inline void stencil_job(uint64_t step, unsigned column, uint64_t grain)
{
    const struct cell *from = rows[step % 2];
    rows[1 - step % 2][column].value =
        blend(from[left_of(column)].value, from[column].value, from[right_of(column)].value, grain);
}

uint64_t stencil_checksum(uint64_t steps);

/* Each cell starts as its own number. */
extern struct cell graph_cells[GRAPH_CELLS];
extern unsigned graph_accesses;

static inline void graph_job(uint64_t job, uint64_t grain)
{
    uint64_t *cell = &graph_cells[graph_written_cell(job)].value;
    uint64_t folded = *cell;
    for (unsigned i = 0, count = graph_read_count(job, graph_accesses); i < count; i++)
        folded = fold(folded, graph_cells[graph_read_cell(job, i)].value);
    *cell = graph_update(folded, job, grain);
}

/*
 * For a runtime that does not derive the order from accesses. Writes the jobs that this one must
 * wait for, at most GRAPH_MAX_ACCESSES, and returns how many they are.
 */
unsigned graph_predecessors(uint64_t job, uint64_t *predecessors);

uint64_t graph_checksum(void);

/* The inputs are filled before the clock starts. The peer allocates the output of the map. */
extern uint32_t *sort_input;
extern double *map_input, *map_output;

/* As malloc() for an array, but it ends the program if there is no memory. */
void *allocate(size_t count, size_t size);

#ifdef __cplusplus
}
#endif
#endif
