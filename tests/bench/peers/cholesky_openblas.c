/* One call after another, each on all of OpenBLAS's threads. With TILE = N that is one dpotrf. */
#include "examples/common/support.h"
#include "tests/bench/peers/cholesky.h"

static void call(const struct tiled *matrix, enum step_kind kind, const size_t *indexes)
{
    double *tiles[STEP_MAX_TILES];
    for (unsigned i = 0; i < step_tile_count(kind); i++)
        tiles[i] = tiled_tile(matrix, indexes[i]);
    step_apply(kind, (int)matrix->width, tiles);
}

double peer_factor(const struct tiled *matrix)
{
    double start = seconds();
    tiled_unroll(matrix, call);
    return seconds() - start;
}
