#include "tests/bench/tiled/tiled.h"

#include "examples/cholesky/matrix.h"
#include "examples/common/support.h"

#include <float.h>
#include <stdlib.h>

enum {
    MAX_N = 1 << 15,
    MAX_ACROSS = 256,
};

static size_t index_of(size_t row, size_t column)
{
    return row * (row + 1) / 2 + column;
}

struct tiled tiled_parse(const char *n, const char *width)
{
    struct tiled matrix = {.n = parse_number("N", n, 1, MAX_N)};
    matrix.width = parse_number("TILE", width, (matrix.n + MAX_ACROSS - 1) / MAX_ACROSS, matrix.n);
    if (matrix.n % matrix.width != 0)
        die(EXIT_USAGE, "TILE must divide N");
    matrix.across = matrix.n / matrix.width;
    matrix.count = index_of(matrix.across, 0);
    matrix.tile_size = matrix.width * matrix.width * sizeof(double);
    return matrix;
}

static double *element(const struct tiled *matrix, size_t row, size_t column)
{
    size_t width = matrix->width;
    double *tile = tiled_tile(matrix, index_of(row / width, column / width));
    return &tile[column % width * width + row % width];
}

static double *square_new(size_t n)
{
    double *square = calloc(n * n, sizeof *square);
    if (!square)
        die(EXIT_FAILURE, "there is no memory for the matrix");
    return square;
}

void tiled_fill(const struct tiled *matrix)
{
    double *square = square_new(matrix->n);
    matrix_fill(square, matrix->n);
    for (size_t row = 0; row < matrix->n; row++)
        for (size_t column = 0; column <= row; column++)
            *element(matrix, row, column) = square[row * matrix->n + column];
    free(square);
}

void tiled_unroll(const struct tiled *matrix, tiled_submit *submit)
{
    for (size_t k = 0; k < matrix->across; k++) {
        submit(matrix, POTRF, (size_t[]){index_of(k, k)});
        for (size_t i = k + 1; i < matrix->across; i++)
            submit(matrix, TRSM, (size_t[]){index_of(k, k), index_of(i, k)});
        for (size_t i = k + 1; i < matrix->across; i++) {
            submit(matrix, SYRK, (size_t[]){index_of(i, k), index_of(i, i)});
            for (size_t j = k + 1; j < i; j++)
                submit(matrix, GEMM, (size_t[]){index_of(i, k), index_of(j, k), index_of(i, j)});
        }
    }
}

void tiled_report(const struct tiled *matrix, double elapsed)
{
    double *square = square_new(matrix->n);
    for (size_t row = 0; row < matrix->n; row++)
        for (size_t column = 0; column <= row; column++)
            square[row * matrix->n + column] = *element(matrix, row, column);
    double residual = matrix_residual(square, matrix->n);
    free(square);

    double n = (double)matrix->n;
    if (!(residual <= 4 * n * DBL_EPSILON)) /* NaN fails too */
        die(EXIT_FAILURE, "the factor is wrong: its residual is %.2e", residual);
    print("%.3f GFLOP/s residual %.2e\n", n * n * n / 3 / elapsed / 1e9, residual);
}
