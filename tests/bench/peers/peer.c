/* The command line of every peer, which is that of `bench` without its daemon. */
#include "tests/bench/peers/peer.h"

#include "examples/common/support.h"
#include "tests/bench/race.h"

#include <getopt.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define USAGE "the arguments are [--clients K] [--accesses COUNT] WORKLOAD N [GRAIN]"

struct trial {
    const char *name;
    peer_workload *workload;
    uint64_t max_n;
    uint64_t (*job_count)(uint64_t n);
    void (*prepare)(const struct trial *trial); /* may be NULL */
    uint64_t (*digest)(void *trial);            /* see race.h; may be NULL */
    uint64_t n;
    uint64_t grain;
};

struct cell rows[2][STENCIL_WIDTH];
struct cell graph_cells[GRAPH_CELLS];
unsigned graph_accesses = GRAPH_MIXED;
uint32_t *sort_input;
double *map_input, *map_output;

uint64_t stencil_checksum(uint64_t steps)
{
    uint64_t checksum = 0;
    for (unsigned column = 0; column < STENCIL_WIDTH; column++)
        checksum = fold(checksum, rows[steps % 2][column].value);
    return checksum;
}

/*
 * A job waits for the jobs of the row above that wrote what it reads, or that read its cell. If
 * none read its cell, it waits for the cell's last writer instead.
 */
unsigned graph_predecessors(uint64_t job, uint64_t *predecessors)
{
    if (job < GRAPH_WIDTH)
        return 0;
    uint64_t first_above = job - job % GRAPH_WIDTH - GRAPH_WIDTH;
    unsigned reads = graph_read_count(job, graph_accesses);
    unsigned count = 0;
    bool was_read = false;
    for (uint64_t other = first_above; other < first_above + GRAPH_WIDTH; other++) {
        bool is_reader = (job - other) % GRAPH_WIDTH < graph_read_count(other, graph_accesses);
        if (is_reader || (other - job) % GRAPH_WIDTH < reads)
            predecessors[count++] = other;
        was_read |= is_reader;
    }
    if (!was_read && job >= GRAPH_CELLS)
        predecessors[count++] = job - GRAPH_CELLS;
    return count;
}

uint64_t graph_checksum(void)
{
    uint64_t checksum = 0;
    for (unsigned i = 0; i < GRAPH_CELLS; i++)
        checksum = fold(checksum, graph_cells[i].value);
    return checksum;
}

void *allocate(size_t count, size_t size)
{
    void *memory = reallocarray(NULL, count, size);
    if (!memory)
        die(EXIT_FAILURE, "there is no memory for %zu elements", count);
    return memory;
}

static void fill_keys(const struct trial *trial)
{
    if (trial->grain > SORT_MAX_LEAF)
        die(EXIT_USAGE, "GRAIN must be at most %d for sort", SORT_MAX_LEAF);
    size_t count = sort_key_count(sort_whole(trial->n, trial->grain));
    sort_input = allocate(count, sizeof *sort_input);
    keys_fill(sort_input, count);
}

static void fill_each_key(const struct trial *trial)
{
    sort_input = allocate(trial->n, sizeof *sort_input);
    keys_fill(sort_input, trial->n);
}

static uint64_t digest_keys(void *context)
{
    const struct trial *trial = context;
    return keys_checksum(sort_input, trial->n);
}

static void fill_doubles(const struct trial *trial)
{
    map_input = allocate(trial->n, sizeof *map_input);
    for (size_t i = 0; i < trial->n; i++)
        map_input[i] = doubles_seed(i);
}

static uint64_t digest_map(void *context)
{
    const struct trial *trial = context;
    return doubles_checksum(map_output, trial->n);
}

static uint64_t read_tally(void *context)
{
    (void)context;
    return tally_total();
}

/* A peer has no plugins and one way to order a chain, so some workloads are the same to it. */
static struct trial trial_named(const char *name)
{
    const struct trial trials[] = {
        {"independent", peer.independent, UINT32_MAX, one_job_each, .digest = read_tally},
        {"alternate-independent", peer.independent, UINT32_MAX, one_job_each, .digest = read_tally},
        {"chain", peer.chain, UINT32_MAX, .job_count = one_job_each},
        {"alternate-chain", peer.chain, UINT32_MAX, .job_count = one_job_each},
        {"after", peer.chain, UINT32_MAX, .job_count = one_job_each},
        {"results", peer.chain, UINT32_MAX, .job_count = one_job_each},
        {"stencil", peer.stencil, UINT32_MAX, .job_count = one_row_each},
        {"graph", peer.graph, UINT32_MAX, .job_count = graph_jobs},
        {"fib", peer.fib, FIB_MAX_N, .job_count = fib_calls},
        {"queens", peer.queens, QUEENS_MAX_N, .job_count = queens_jobs},
        {"tree", peer.tree, UINT32_MAX, .job_count = one_job_each},
        {"sort", peer.sort, SORT_MAX_LEAVES, sort_jobs, .prepare = fill_keys},
        {"quicksort", peer.quicksort, UINT32_MAX, one_job_each, fill_each_key,
         .digest = digest_keys},
        {"first-map", peer.first_map, UINT32_MAX, one_job_in_all, fill_doubles,
         .digest = digest_map},
        {"roundtrip", peer.roundtrip, UINT32_MAX, one_job_each, .digest = read_tally},
        {"temporaries", peer.temporaries, UINT32_MAX, one_job_each, .digest = read_tally},
        {"handoff", peer.handoff, UINT32_MAX, .job_count = one_job_each},
    };
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        if (trials[i].workload && strcmp(trials[i].name, name) == 0)
            return trials[i];
    die(EXIT_USAGE, "this peer has no workload '%s'", name);
}

static void prepare(void *context)
{
    const struct trial *trial = context;
    for (unsigned column = 0; column < STENCIL_WIDTH; column++)
        rows[0][column].value = rows[1][column].value = column;
    for (unsigned i = 0; i < GRAPH_CELLS; i++)
        graph_cells[i].value = i;
    if (trial->prepare)
        trial->prepare(trial);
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
    static const struct option known[] = {
        {"clients", required_argument, NULL, 'c'},
        {"accesses", required_argument, NULL, 'a'},
        {0},
    };
    unsigned clients = 1;
    for (int option; (option = getopt_long(argc, argv, ":", known, NULL)) != -1;) {
        if (option == 'c')
            clients = (unsigned)parse_number("K", optarg, 1, MAX_CLIENTS);
        else if (option == 'a')
            graph_accesses = (unsigned)parse_number("COUNT", optarg, 1, GRAPH_MAX_ACCESSES);
        else
            die(EXIT_USAGE, USAGE);
    }
    char **words = argv + optind;
    int count = argc - optind;
    if (count < 2 || count > 3)
        die(EXIT_USAGE, USAGE);
    struct trial trial = trial_named(words[0]);
    trial.n = parse_number("N", words[1], clients, trial.max_n) / clients;
    trial.grain = count == 3 ? parse_number("GRAIN", words[2], 0, UINT64_MAX) : 0;
    race_run(&(struct race){clients, trial.job_count(trial.n), prepare, run, trial.digest, leave,
                            &trial});
    return EXIT_SUCCESS;
}
