/* Plain loops on one thread. They give the right checksums, and the length of a job. */
#include "tests/bench/peers/peer.h"

static uint64_t independent(uint64_t n, uint64_t grain)
{
    for (uint64_t i = 0; i < n; i++)
        churn(i, grain);
    return 0;
}

static uint64_t chain(uint64_t n, uint64_t grain)
{
    (void)grain;
    for (uint64_t i = 0; i < n; i++)
        chain_job(i);
    return rows[0][0].value;
}

static uint64_t stencil(uint64_t n, uint64_t grain)
{
    for (uint64_t step = 0; step < n; step++)
        for (unsigned column = 0; column < STENCIL_WIDTH; column++)
            stencil_job(step, column, grain);
    return stencil_checksum(n);
}

static uint64_t fib(uint64_t n, uint64_t grain) /* NOLINT(misc-no-recursion) */
{
    return n < 2 ? n : fib(n - 1, grain) + fib(n - 2, grain);
}

static uint64_t handoff(uint64_t n, uint64_t grain)
{
    (void)grain;
    uint64_t checksum = 0;
    for (uint64_t i = 0; i < n; i++)
        checksum = fold(checksum, fold(i, i));
    return checksum;
}

const struct peer peer = {
    .independent = independent,
    .chain = chain,
    .stencil = stencil,
    .fib = fib,
    .roundtrip = independent,
    .handoff = handoff,
};
