/* The command line of every peer, which is that of `bench` without its daemon. */
#include "tests/bench/peers/peer.h"

#include "examples/common/support.h"
#include "tests/bench/race.h"

#include <stdlib.h>
#include <string.h>

struct trial {
    const char *name;
    peer_workload *workload;
    uint64_t max_n;
    uint64_t (*job_count)(uint64_t n);
    uint64_t n;
    uint64_t grain;
};

struct cell rows[2][STENCIL_WIDTH];

uint64_t stencil_checksum(uint64_t steps)
{
    uint64_t checksum = 0;
    for (unsigned column = 0; column < STENCIL_WIDTH; column++)
        checksum = fold(checksum, rows[steps % 2][column].value);
    return checksum;
}

static struct trial trial_named(const char *name)
{
    const struct trial trials[] = {
        {"independent", peer.independent, UINT32_MAX, .job_count = one_job_each},
        {"chain", peer.chain, UINT32_MAX, .job_count = one_job_each},
        {"stencil", peer.stencil, UINT32_MAX, .job_count = one_row_each},
        {"fib", peer.fib, FIB_MAX_N, .job_count = fib_calls},
        {"roundtrip", peer.roundtrip, UINT32_MAX, .job_count = one_job_each},
        {"handoff", peer.handoff, UINT32_MAX, .job_count = one_job_each},
    };
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        if (trials[i].workload && strcmp(trials[i].name, name) == 0)
            return trials[i];
    die(EXIT_USAGE, "this peer has no workload '%s'", name);
}

static void prepare(void *context)
{
    (void)context;
    for (unsigned column = 0; column < STENCIL_WIDTH; column++)
        rows[0][column].value = rows[1][column].value = column;
    if (peer.start)
        peer.start();
}

static uint64_t run(void *context)
{
    const struct trial *trial = context;
    return trial->workload(trial->n, trial->grain);
}

static void leave(void *context)
{
    (void)context;
    if (peer.stop)
        peer.stop();
}

int main(int argc, char **argv)
{
    unsigned clients = 1;
    if (argc > 2 && strcmp(argv[1], "--clients") == 0) {
        clients = (unsigned)parse_number("K", argv[2], 1, MAX_CLIENTS);
        argc -= 2;
        argv += 2;
    }
    if (argc < 3 || argc > 4)
        die(EXIT_USAGE, "the arguments are [--clients K] WORKLOAD N [GRAIN]");
    struct trial trial = trial_named(argv[1]);
    trial.n = parse_number("N", argv[2], clients, trial.max_n) / clients;
    trial.grain = argc == 4 ? parse_number("GRAIN", argv[3], 0, UINT64_MAX) : 0;
    race_run(&(struct race){clients, trial.job_count(trial.n), prepare, run, leave, &trial});
    return EXIT_SUCCESS;
}
