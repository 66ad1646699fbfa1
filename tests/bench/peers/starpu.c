/* StarPU, which orders tasks by their data. A task may not wait for others, so there is no fib. */
#include "tests/bench/peers/peer.h"
#include "tests/bench/peers/starpu_pool.h"

static starpu_data_handle_t handles[2][STENCIL_WIDTH];
static uint64_t job_grain;

static void start(void)
{
    pool_start();
    for (unsigned row = 0; row < 2; row++)
        for (unsigned i = 0; i < STENCIL_WIDTH; i++)
            starpu_variable_data_register(&handles[row][i], STARPU_MAIN_RAM,
                                          (uintptr_t)&rows[row][i].value, sizeof(uint64_t));
}

static void stop(void)
{
    for (unsigned row = 0; row < 2; row++)
        for (unsigned i = 0; i < STENCIL_WIDTH; i++)
            starpu_data_unregister(handles[row][i]);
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
    churn((uintptr_t)seed, job_grain);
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

const struct peer peer = {
    .start = start,
    .stop = stop,
    .independent = independent,
    .chain = chain,
    .stencil = stencil,
};
