/* OpenMP tasks, which one thread of the team creates. It is built for libgomp and for libomp. */
#include "tests/bench/peers/peer.h"

enum {
    WINDOW = 128, /* jobs */
};

/*
 * For each new task, libgomp walks the unfinished ones that name the same address. A thread that
 * runs far ahead of the work would pay for that by the square, so it catches up now and then.
 */
static void pace(uint64_t created)
{
    if (created % WINDOW == 0) {
#pragma omp taskwait
    }
}

static void start(void)
{
#pragma omp parallel
    churn(0, 1);
}

static uint64_t independent(uint64_t n, uint64_t grain)
{
#pragma omp parallel
#pragma omp single
    for (uint64_t i = 0; i < n; i++) {
#pragma omp task firstprivate(grain)
        churn(i, grain);
    }
    return 0;
}

static uint64_t chain(uint64_t n, uint64_t grain)
{
    (void)grain;
#pragma omp parallel
#pragma omp single
    for (uint64_t i = 0; i < n; i++) {
#pragma omp task depend(inout : rows[0][0])
        chain_job(i);
        pace(i + 1);
    }
    return rows[0][0].value;
}

static uint64_t stencil(uint64_t n, uint64_t grain)
{
#pragma omp parallel
#pragma omp single
    for (uint64_t step = 0; step < n; step++)
        for (unsigned i = 0; i < STENCIL_WIDTH; i++) {
            /* clang-format off */
#pragma omp task firstprivate(grain) depend(out : rows[1 - step % 2][i]) \
    depend(in : rows[step % 2][left_of(i)], rows[step % 2][i], rows[step % 2][right_of(i)])
            /* clang-format on */
            stencil_job(step, i, grain);
            pace(step * STENCIL_WIDTH + i + 1);
        }
    return stencil_checksum(n);
}

static uint64_t fib_task(uint64_t n) /* NOLINT(misc-no-recursion) */
{
    if (n < 2)
        return n;
    uint64_t first;
    uint64_t second;
#pragma omp task shared(first)
    first = fib_task(n - 1);
#pragma omp task shared(second)
    second = fib_task(n - 2);
#pragma omp taskwait
    return first + second;
}

static uint64_t fib(uint64_t n, uint64_t grain)
{
    (void)grain;
    uint64_t result;
#pragma omp parallel
#pragma omp single
    result = fib_task(n);
    return result;
}

const struct peer peer = {
    .start = start,
    .independent = independent,
    .chain = chain,
    .stencil = stencil,
    .fib = fib,
};
