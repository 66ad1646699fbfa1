/*
 * The memory that all processes of one case share, hosts included. The work of both sides is the
 * same arithmetic, and is counted here as it is done.
 *
 * Only the process that measures changes the stage. Only the victim writes the latencies, each
 * before it raises their count.
 */
#ifndef BENCH_BESIDE_BOARD_H
#define BENCH_BESIDE_BOARD_H

#include "tests/bench/beside/work.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <sys/types.h>

enum stage {
    STAGE_PREPARING,
    STAGE_NEIGHBOUR, /* it runs alone */
    STAGE_WARMING,
    STAGE_MEASURING,
    STAGE_OVER,
};

enum {
    MAX_NEIGHBOURS = 64,
    MAX_LATENCIES = 1 << 17,
    COUNTERS = 256,
};

struct board {
    atomic_uint stage; /* a futex */
    atomic_uint prepared;
    atomic_uint sleepers;
    pid_t hosts[MAX_NEIGHBOURS]; /* the processes that run the neighbour's jobs */
    struct {
        alignas(64) _Atomic uint64_t rounds[2]; /* by side */
    } counters[COUNTERS];                       /* by processor */
    _Atomic double submitted_at;                /* of the victim's unfinished job, or 0 */
    atomic_uint latency_count;
    double latencies[MAX_LATENCIES];
};

extern struct board *board;

/*
 * Maps the board in that file, which has its size, or with NULL a new one for this process and its
 * forks. Returns 0 or a negative errno.
 */
int board_map(const char *path);

void board_set_stage(enum stage stage);

/* Sleeps until that stage or a later one. */
void board_await_stage(enum stage stage);

uint64_t board_rounds(enum side side);

#endif
