/*
 * Factors an N by N matrix in tiles of TILE by TILE, and checks the result.
 *
 * The matrix is one value, and its tiles are the parts of a partition. The jobs are submitted in
 * the order of the sequential algorithm and name no dependencies: the tiles that each one reads
 * and writes tell the daemon what may run in parallel.
 */
#include "examples/cholesky/matrix.h"
#include "examples/common/support.h"

#include <float.h>
#include <stdlib.h>

enum {
    MAX_N = 1 << 20,
    MAX_ACROSS = 256, /* a partition has at most 256 * 256 parts */
};

static phl_connection *connection;
static phl_value tiles[MAX_ACROSS * MAX_ACROSS];
static phl_kernel potrf, trsm, syrk, gemm;

static void find_kernels(void)
{
    load_kernels(connection, 0);
    must(phl_kernel_find(connection, "cholesky.potrf", &potrf));
    must(phl_kernel_find(connection, "cholesky.trsm", &trsm));
    must(phl_kernel_find(connection, "cholesky.syrk", &syrk));
    must(phl_kernel_find(connection, "cholesky.gemm", &gemm));
}

static phl_value make_matrix(size_t n)
{
    phl_value matrix;
    phl_buffer buffer;
    void *a;
    must(phl_value_from(connection, NULL, n * n * sizeof(double), &matrix));
    must(phl_acquire(matrix, PHL_WRITE, &buffer, NULL));
    must(phl_buffer_map(buffer, PHL_FOREVER, &a, NULL));
    matrix_fill(a, n);
    must(phl_buffer_release(buffer));
    return matrix;
}

static void submit(const phl_job_spec *job)
{
    must(phl_submit(connection, job, NULL));
}

static void factor(size_t across)
{
    phl_value(*a)[across] = (phl_value(*)[across])tiles;
    for (size_t k = 0; k < across; k++) {
        submit(PHL_JOB(potrf, PHL_ACCESS(phl_write(a[k][k]))));
        for (size_t i = k + 1; i < across; i++)
            submit(PHL_JOB(trsm, PHL_ACCESS(phl_read(a[k][k]), phl_write(a[i][k]))));
        for (size_t i = k + 1; i < across; i++) {
            submit(PHL_JOB(syrk, PHL_ACCESS(phl_read(a[i][k]), phl_write(a[i][i]))));
            for (size_t j = k + 1; j < i; j++)
                submit(PHL_JOB(
                    gemm, PHL_ACCESS(phl_read(a[i][k]), phl_read(a[j][k]), phl_write(a[i][j]))));
        }
    }
    finish(connection);
}

/* Reading the whole is reading every tile, in place. */
static double residual_of(phl_value matrix, size_t n)
{
    phl_buffer buffer;
    void *l;
    must(phl_acquire(matrix, PHL_READ, &buffer, NULL));
    must(phl_buffer_map(buffer, PHL_FOREVER, &l, NULL));
    double residual = matrix_residual(l, n);
    must(phl_buffer_release(buffer));
    return residual;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        die(EXIT_USAGE, "usage: cholesky N TILE");
    size_t n = parse_number("N", argv[1], 1, MAX_N);
    size_t tile = parse_number("TILE", argv[2], 1, SIZE_MAX);
    if (tile > n)
        tile = n;
    size_t across = (n + tile - 1) / tile;
    if (across > MAX_ACROSS)
        die(EXIT_USAGE, "TILE must be at least %zu for this N: a partition has at most %d parts",
            (n + MAX_ACROSS - 1) / MAX_ACROSS, MAX_ACROSS * MAX_ACROSS);

    must(phl_connect(NULL, &connection));
    find_kernels();
    phl_value matrix = make_matrix(n);
    must(phl_value_tile(matrix, n, n * sizeof(double), tile, tile * sizeof(double), tiles,
                        across * across, NULL));
    finish(connection);

    double start = seconds();
    factor(across);
    double elapsed = seconds() - start;
    double residual = residual_of(matrix, n);
    phl_disconnect(connection);

    double order = (double)n;
    print("%.2f GFLOP/s residual %.2e\n", order * order * order / 3 / elapsed / 1e9, residual);
    double limit = 4 * order * DBL_EPSILON;
    if (!(residual <= limit)) /* NaN fails too */
        die(EXIT_FAILURE, "the factor is wrong: its residual should be at most %.2e", limit);
    return EXIT_SUCCESS;
}
