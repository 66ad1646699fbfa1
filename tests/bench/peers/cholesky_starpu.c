/* StarPU, with a handle for each tile. */
#include "tests/bench/peers/cholesky.h"
#include "tests/bench/peers/starpu_pool.h"

static starpu_data_handle_t *handles;

static void step_task(void **buffers, void *argument)
{
    enum step_kind kind = (uintptr_t)argument;
    double *tiles[STEP_MAX_TILES];
    for (unsigned i = 0; i < step_tile_count(kind); i++)
        tiles[i] = (double *)STARPU_MATRIX_GET_PTR(buffers[i]);
    step_apply(kind, (int)STARPU_MATRIX_GET_NX(buffers[0]), tiles);
}

static void submit(const struct tiled *matrix, enum step_kind kind, const size_t *tiles)
{
    static struct starpu_codelet codelets[] = {
        {.cpu_funcs = {step_task}, .nbuffers = 1, .modes = {STARPU_RW}},
        {.cpu_funcs = {step_task}, .nbuffers = 2, .modes = {STARPU_R, STARPU_RW}},
        {.cpu_funcs = {step_task}, .nbuffers = 3, .modes = {STARPU_R, STARPU_R, STARPU_RW}},
    };
    (void)matrix;
    unsigned count = step_tile_count(kind);
    starpu_data_handle_t used[STEP_MAX_TILES] = {0};
    for (unsigned i = 0; i < count; i++)
        used[i] = handles[tiles[i]];
    pool_submit(&codelets[count - 1], kind, used);
}

double peer_factor(const struct tiled *matrix)
{
    uint32_t width = (uint32_t)matrix->width;
    step_use_one_thread();
    pool_start();
    handles = calloc(matrix->count, sizeof(starpu_data_handle_t));
    if (!handles)
        die(EXIT_FAILURE, "there is no memory for the handles");
    for (size_t i = 0; i < matrix->count; i++)
        starpu_matrix_data_register(&handles[i], STARPU_MAIN_RAM, (uintptr_t)tiled_tile(matrix, i),
                                    width, width, width, sizeof(double));

    double start = seconds();
    tiled_unroll(matrix, submit);
    pool_check(starpu_task_wait_for_all());
    double elapsed = seconds() - start;

    for (size_t i = 0; i < matrix->count; i++)
        starpu_data_unregister(handles[i]);
    free(handles);
    starpu_shutdown();
    return elapsed;
}
