/*
 * A peer runs the benchmark's workloads without Phalanstery. Its pool is started before the clock,
 * and what it has built is freed after it. Each job is a task of its own, made inside the timing.
 */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "tests/bench/arithmetic.h"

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
    peer_workload *fib;
    peer_workload *roundtrip;
    peer_workload *handoff;
};

/* Each program defines this. */
extern const struct peer peer;

struct cell {
    alignas(64) uint64_t value; /* a cache line each */
};

/* Each cell starts as the number of its column. The chain works on the first. */
extern struct cell rows[2][STENCIL_WIDTH];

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

#ifdef __cplusplus
}
#endif
#endif
