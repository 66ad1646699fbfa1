/* A graph as a careful program submits it: with typed values, a declared kernel and outcomes. */
#include "examples/common/support.h"
#include "tests/bench/graph.h"
#include "tests/bench/workloads.h"

enum {
    /* These outcomes span more jobs than the high-water mark, so the oldest is long done. */
    KEPT_OUTCOMES = 1024,
};

static phl_kernel update;
static phl_value cells[GRAPH_CELLS];

static void prepare_graph(const struct trial *trial)
{
    trial_load(trial, "graph_kernels");
    update = trial_kernel(trial, "graph.update");
    for (uint64_t i = 0; i < GRAPH_CELLS; i++) {
        const phl_value_spec spec = {
            .size = sizeof spec,
            .type = GRAPH_CELL_TYPE,
            .data = &i,
            .data_size = sizeof i,
            .flags = PHL_CONSTRUCTED,
        };
        must(phl_value_create(trial->connection, &spec, &cells[i]));
    }
}

static void submit(const struct trial *trial, uint64_t job, phl_outcome *outcome)
{
    const struct burn_args args = {.seed = job, .grain = trial->grain};
    unsigned reads = graph_read_count(job, trial->accesses);
    phl_access accesses[GRAPH_MAX_ACCESSES];
    accesses[0] = phl_write(cells[graph_written_cell(job)]);
    for (unsigned i = 0; i < reads; i++)
        accesses[1 + i] = phl_read(cells[graph_read_cell(job, i)]);
    must(phl_submit(trial->connection,
                    PHL_JOB(update, PHL_ARGS(args), PHL_ACCESS_AT(accesses, 1 + reads)), outcome));
}

/* The last job of each row has an outcome, which the client looks at later. */
static uint64_t run_graph(const struct trial *trial)
{
    static phl_outcome outcomes[KEPT_OUTCOMES];
    for (uint64_t row = 0; row < trial->n; row++) {
        phl_outcome *outcome = &outcomes[row % KEPT_OUTCOMES];
        if (row >= KEPT_OUTCOMES)
            await_done(*outcome);
        for (unsigned i = 0; i < GRAPH_WIDTH; i++)
            submit(trial, row * GRAPH_WIDTH + i, i == GRAPH_WIDTH - 1 ? outcome : NULL);
    }
    finish(trial->connection);
    for (uint64_t i = 0; i < trial->n && i < KEPT_OUTCOMES; i++)
        await_done(outcomes[i]);

    uint64_t checksum = 0;
    for (unsigned i = 0; i < GRAPH_CELLS; i++)
        checksum = fold(checksum, number_in(cells[i]));
    return checksum;
}

const struct workload graph_workloads[] = {
    {"graph", UINT64_MAX / GRAPH_WIDTH, graph_jobs, prepare_graph, run_graph, NULL},
    {0},
};
