/* A matrix that is kept as the tiles of its lower triangle, and the order of its factorisation. */
#ifndef BENCH_TILED_H
#define BENCH_TILED_H

#include "tests/bench/tiled/step.h"

#include <stddef.h>

struct tiled {
    size_t n;
    size_t width;     /* of a tile */
    size_t across;    /* tiles along a side */
    size_t count;     /* of tiles */
    size_t tile_size; /* in bytes */
    double *data;     /* the tiles, end to end; the caller provides and frees it */
};

/* Takes the words N and TILE of a command line. */
struct tiled tiled_parse(const char *n, const char *width);

static inline double *tiled_tile(const struct tiled *matrix, size_t index)
{
    return matrix->data + index * matrix->width * matrix->width;
}

/* Writes a symmetric positive definite matrix into the tiles. */
void tiled_fill(const struct tiled *matrix);

/* Passes on each step, in the order of the sequential algorithm, with the indexes of its tiles. */
typedef void tiled_submit(const struct tiled *matrix, enum step_kind kind, const size_t *tiles);
void tiled_unroll(const struct tiled *matrix, tiled_submit *submit);

/* Prints the speed and the residual, and ends the program if the factor is wrong. */
void tiled_report(const struct tiled *matrix, double elapsed);

#endif
