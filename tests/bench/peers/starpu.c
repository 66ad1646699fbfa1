/* StarPU, which orders tasks by their data. A task may not wait for others, so it has no trees. */
#include "tests/bench/peers/peer.h"
#include "tests/bench/peers/starpu_pool.h"

static starpu_data_handle_t handles[2][STENCIL_WIDTH];
static starpu_data_handle_t graph_handles[GRAPH_CELLS];
static uint64_t job_grain;

static void start(void)
{
    pool_start();
    for (unsigned row = 0; row < 2; row++)
        for (unsigned i = 0; i < STENCIL_WIDTH; i++)
            starpu_variable_data_register(&handles[row][i], STARPU_MAIN_RAM,
                                          (uintptr_t)&rows[row][i].value, sizeof(uint64_t));
    for (unsigned i = 0; i < GRAPH_CELLS; i++)
        starpu_variable_data_register(&graph_handles[i], STARPU_MAIN_RAM,
                                      (uintptr_t)&graph_cells[i].value, sizeof(uint64_t));
}

static void stop(void)
{
    for (unsigned row = 0; row < 2; row++)
        for (unsigned i = 0; i < STENCIL_WIDTH; i++)
            starpu_data_unregister(handles[row][i]);
    for (unsigned i = 0; i < GRAPH_CELLS; i++)
        starpu_data_unregister(graph_handles[i]);
    starpu_shutdown();
}

/* With one memory node, this is the registered cell itself. */
static uint64_t *number(void *buffer)
{
    return (uint64_t *)STARPU_VARIABLE_GET_PTR(buffer);
}

static void burn_task(void **buffers, void *seed)
{
    (void)buffers;
    independent_job((uintptr_t)seed, job_grain);
}

static uint64_t independent(uint64_t n, uint64_t grain)
{
    static struct starpu_codelet codelet = {.cpu_funcs = {burn_task}};
    job_grain = grain;
    for (uint64_t i = 0; i < n; i++)
        pool_submit(&codelet, i, handles[0]);
    pool_check(starpu_task_wait_for_all());
    return 0;
}

static void chain_task(void **buffers, void *term)
{
    *number(buffers[0]) = fold(*number(buffers[0]), (uintptr_t)term);
}

static uint64_t chain(uint64_t n, uint64_t grain)
{
    (void)grain;
    static struct starpu_codelet codelet = {
        .cpu_funcs = {chain_task}, .nbuffers = 1, .modes = {STARPU_RW}};
    for (uint64_t i = 0; i < n; i++)
        pool_submit(&codelet, i, handles[0]);
    pool_check(starpu_task_wait_for_all());
    return rows[0][0].value;
}

static void stencil_task(void **buffers, void *grain)
{
    *number(buffers[3]) =
        blend(*number(buffers[0]), *number(buffers[1]), *number(buffers[2]), (uintptr_t)grain);
}

static uint64_t stencil(uint64_t n, uint64_t grain)
{
    static struct starpu_codelet codelet = {
        .cpu_funcs = {stencil_task},
        .nbuffers = 4,
        .modes = {STARPU_R, STARPU_R, STARPU_R, STARPU_W},
    };
    for (uint64_t step = 0; step < n; step++) {
        const starpu_data_handle_t *from = handles[step % 2];
        const starpu_data_handle_t *to = handles[1 - step % 2];
        for (unsigned i = 0; i < STENCIL_WIDTH; i++) {
            starpu_data_handle_t used[] = {from[left_of(i)], from[i], from[right_of(i)], to[i]};
            pool_submit(&codelet, grain, used);
        }
    }
    pool_check(starpu_task_wait_for_all());
    return stencil_checksum(n);
}

static void graph_task(void **buffers, void *job)
{
    (void)buffers;
    graph_job((uintptr_t)job, job_grain);
}

static void graph_submit(uint64_t job)
{
    static struct starpu_codelet codelet = {.cpu_funcs = {graph_task},
                                            .nbuffers = STARPU_VARIABLE_NBUFFERS};
    unsigned count = 1 + graph_read_count(job, graph_accesses);
    struct starpu_task *task = starpu_task_create();
    task->cl = &codelet;
    task->cl_arg = (void *)(uintptr_t)job;
    task->nbuffers = (int)count;
    if (count > STARPU_NMAXBUFS) { /* the task frees these */
        task->dyn_handles = allocate(count, sizeof(starpu_data_handle_t));
        task->dyn_modes = allocate(count, sizeof *task->dyn_modes);
    }
    starpu_data_handle_t *used = task->dyn_handles ? task->dyn_handles : task->handles;
    enum starpu_data_access_mode *modes = task->dyn_modes ? task->dyn_modes : task->modes;
    for (unsigned i = 0; i < count; i++) {
        used[i] = graph_handles[i == 0 ? graph_written_cell(job) : graph_read_cell(job, i - 1)];
        modes[i] = i == 0 ? STARPU_RW : STARPU_R;
    }
    pool_check(starpu_task_submit(task));
}

static uint64_t graph(uint64_t n, uint64_t grain)
{
    job_grain = grain;
    for (uint64_t job = 0; job < graph_jobs(n); job++)
        graph_submit(job);
    pool_check(starpu_task_wait_for_all());
    return graph_checksum();
}

const struct peer peer = {
    .start = start,
    .stop = stop,
    .independent = independent,
    .chain = chain,
    .stencil = stencil,
    .graph = graph,
};
