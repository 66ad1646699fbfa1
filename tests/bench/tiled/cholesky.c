/* Times the factorisation on a private daemon. The tiles are the parts of one value. */
#include "examples/common/support.h"
#include "tests/bench/daemon.h"
#include "tests/bench/tiled/tiled.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static phl_connection *connection;
static phl_kernel kernel;
static phl_value *parts;

static void find_kernel(uint32_t flags)
{
    char *path = beside_program("tiled/.libs/kernels.so");
    must(phl_plugin_load(connection, path, flags));
    free(path);
    must(phl_kernel_find(connection, "tiled.step", &kernel));
}

/* Points the matrix at the value, until the buffer is released. */
static phl_buffer borrow(struct tiled *matrix, phl_value whole, uint32_t mode)
{
    phl_buffer buffer;
    void *data;
    must(phl_acquire(whole, mode, &buffer, NULL));
    must(phl_buffer_map(buffer, PHL_FOREVER, &data, NULL));
    matrix->data = data;
    return buffer;
}

static void split(const struct tiled *matrix, phl_value whole)
{
    phl_range *ranges = calloc(matrix->count, sizeof *ranges);
    parts = calloc(matrix->count, sizeof *parts);
    if (!ranges || !parts)
        die(EXIT_FAILURE, "there is no memory for the handles");
    for (size_t i = 0; i < matrix->count; i++)
        ranges[i] = (phl_range){i * matrix->tile_size, matrix->tile_size};
    must(phl_value_split(whole, ranges, matrix->count, parts, NULL));
    free(ranges);
    finish(connection);
}

static void submit(const struct tiled *matrix, enum step_kind kind, const size_t *tiles)
{
    const int args[] = {kind, (int)matrix->width};
    unsigned count = step_tile_count(kind);
    phl_access accesses[STEP_MAX_TILES];
    for (unsigned i = 0; i < count; i++)
        accesses[i] = i + 1 < count ? phl_read(parts[tiles[i]]) : phl_write(parts[tiles[i]]);
    must(phl_submit(connection, PHL_JOB(kernel, PHL_ARGS(args), PHL_ACCESS_AT(accesses, count)),
                    NULL));
}

int main(int argc, char **argv)
{
    bool fenced = argc > 1 && strcmp(argv[1], "--fenced") == 0;
    if (argc != 3 + fenced)
        die(EXIT_USAGE, "usage: cholesky [--fenced] N TILE");
    struct tiled matrix = tiled_parse(argv[argc - 2], argv[argc - 1]);
    must(phl_connect(daemon_start(), &connection));
    find_kernel(fenced ? 0 : PHL_TRUSTED);

    phl_value whole;
    must(phl_value_from(connection, NULL, matrix.count * matrix.tile_size, &whole));
    phl_buffer buffer = borrow(&matrix, whole, PHL_WRITE);
    tiled_fill(&matrix);
    must(phl_buffer_release(buffer));
    split(&matrix, whole);

    double start = seconds();
    tiled_unroll(&matrix, submit);
    finish(connection);
    borrow(&matrix, whole, PHL_READ);
    tiled_report(&matrix, seconds() - start);

    phl_disconnect(connection);
    free(parts);
    if (!daemon_stop())
        die(EXIT_FAILURE, "the daemon did not stop cleanly");
    return EXIT_SUCCESS;
}
