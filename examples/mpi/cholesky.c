/*
 * Factors an N by N matrix in tiles of TILE by TILE on all the ranks of an MPI run, and checks the
 * result.
 *
 * The tiles are distributed block-cyclically over a 2D grid of ranks. Every rank runs the loop
 * of examples/cholesky, and the library moves the tiles. Rank 0 makes the matrix and checks the
 * factor, so it sends the tiles out first and takes them back in the end.
 */
#include "examples/cholesky/matrix.h"
#include "examples/common/support.h"

#include <phalanstery/mpi.h>

#include <float.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    MAX_N = 1 << 20,
    MAX_ACROSS = 256, /* a partition has at most 256 * 256 parts */
};

static phl_connection *connection;
static phl_mpi_group *group;
static int rank, grid[2];
static size_t n, tile, across;
static phl_value tiles[MAX_ACROSS * MAX_ACROSS];
static phl_kernel potrf, trsm, syrk, gemm;

static void must_mpi(int result)
{
    if (result < 0)
        die(EXIT_FAILURE, "%s", phl_mpi_last_error());
}

static void find_kernels(void)
{
    char *path = beside_program("../cholesky/.libs/kernels.so");
    int result = phl_plugin_load(connection, path, 0);
    free(path);
    must(result);
    must(phl_kernel_find(connection, "cholesky.potrf", &potrf));
    must(phl_kernel_find(connection, "cholesky.trsm", &trsm));
    must(phl_kernel_find(connection, "cholesky.syrk", &syrk));
    must(phl_kernel_find(connection, "cholesky.gemm", &gemm));
}

static phl_value make_matrix(void)
{
    phl_value matrix;
    phl_buffer buffer;
    void *a;
    must(phl_value_from(connection, NULL, n * n * sizeof(double), &matrix));
    must(phl_acquire(matrix, PHL_WRITE, &buffer, NULL));
    must(phl_buffer_map(buffer, PHL_FOREVER, &a, NULL));
    matrix_fill(a, n);
    must(phl_buffer_release(buffer));
    must(phl_value_tile(matrix, n, n * sizeof(double), tile, tile * sizeof(double), tiles,
                        across * across, NULL));
    return matrix;
}

static int owner_of(size_t i, size_t j)
{
    return (int)(i % (size_t)grid[0]) * grid[1] + (int)(j % (size_t)grid[1]);
}

static size_t side_of(size_t band)
{
    return band + 1 < across ? tile : n - band * tile;
}

/* The kernels ask for the rows of a tile, so even one that stands alone is a partition's part. */
static void make_tile(size_t rows, size_t row_size, phl_value *part)
{
    phl_value whole;
    must(phl_value_from(connection, NULL, rows * row_size, &whole));
    must(phl_value_tile(whole, rows, row_size, rows, row_size, part, 1, NULL));
    must(phl_value_free(whole));
}

static void share_tile(size_t i, size_t j)
{
    phl_value *value = &tiles[i * across + j];
    phl_mpi_share_spec spec = {.size = sizeof spec,
                               .owner = owner_of(i, j),
                               .rows = side_of(i),
                               .row_size = side_of(j) * sizeof(double)};
    if (rank != 0 && rank == spec.owner)
        make_tile(spec.rows, spec.row_size, value);
    else if (rank != 0)
        must(phl_value_new(connection, value));
    must_mpi(phl_mpi_share(group, *value, &spec));
}

/* Between the matrix on rank 0 and the tile's owner. */
static void carry_tile(size_t i, size_t j, bool outwards)
{
    int from = outwards ? 0 : owner_of(i, j);
    int to = outwards ? owner_of(i, j) : 0;
    if (from != to && rank == from)
        must_mpi(phl_mpi_send(group, tiles[i * across + j], to, NULL));
    if (from != to && rank == to)
        must_mpi(phl_mpi_receive(group, tiles[i * across + j], from, NULL));
}

static void carry_tiles(bool outwards)
{
    for (size_t i = 0; i < across; i++)
        for (size_t j = 0; j <= i; j++)
            carry_tile(i, j, outwards);
    must_mpi(phl_mpi_finish(group));
}

static void submit(const phl_job_spec *job)
{
    must_mpi(phl_mpi_submit(group, job, NULL));
}

static void factor(void)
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
        for (size_t i = k; i < across; i++) /* no later job reads this column */
            must_mpi(phl_mpi_drop_copies(group, a[i][k]));
    }
    must_mpi(phl_mpi_finish(group));
}

struct traffic {
    uint64_t tiles, bytes;
};

/* What all ranks have sent so far. */
static struct traffic traffic(void)
{
    phl_mpi_counters counters = {.size = sizeof counters};
    must_mpi(phl_mpi_counters_get(group, &counters));
    uint64_t sums[] = {counters.values_sent, counters.bytes_sent};
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return (struct traffic){sums[0], sums[1]};
}

static void report(phl_value matrix, double elapsed, struct traffic moved)
{
    phl_buffer buffer;
    void *l;
    must(phl_acquire(matrix, PHL_READ, &buffer, NULL));
    must(phl_buffer_map(buffer, PHL_FOREVER, &l, NULL));
    double residual = matrix_residual(l, n);
    must(phl_buffer_release(buffer));

    double order = (double)n;
    print("%.2f GFLOP/s residual %.2e grid %dx%d moved %" PRIu64 " tiles %" PRIu64 " bytes\n",
          order * order * order / 3 / elapsed / 1e9, residual, grid[0], grid[1], moved.tiles,
          moved.bytes);
    double limit = 4 * order * DBL_EPSILON;
    if (!(residual <= limit)) /* NaN fails too */
        die(EXIT_FAILURE, "the factor is wrong: its residual should be at most %.2e", limit);
}

static void parse(int argc, char **argv)
{
    if (argc != 3)
        die(EXIT_USAGE, "usage: mpirun -n RANKS cholesky N TILE");
    n = parse_number("N", argv[1], 1, MAX_N);
    tile = parse_number("TILE", argv[2], 1, SIZE_MAX);
    if (tile > n)
        tile = n;
    across = (n + tile - 1) / tile;
    if (across > MAX_ACROSS)
        die(EXIT_USAGE, "TILE must be at least %zu for this N: a partition has at most %d parts",
            (n + MAX_ACROSS - 1) / MAX_ACROSS, MAX_ACROSS * MAX_ACROSS);
}

int main(int argc, char **argv)
{
    parse(argc, argv);
    int level, ranks;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, grid);
    must(phl_connect(NULL, &connection));
    must_mpi(phl_mpi_group_new(connection, MPI_COMM_WORLD, NULL, &group));
    find_kernels();

    phl_value matrix = rank == 0 ? make_matrix() : (phl_value){0};
    for (size_t i = 0; i < across; i++)
        for (size_t j = 0; j <= i; j++)
            share_tile(i, j);
    carry_tiles(true);

    struct traffic before = traffic();
    double start = seconds();
    factor();
    double elapsed = seconds() - start;
    struct traffic after = traffic();

    carry_tiles(false);
    if (rank == 0)
        report(matrix, elapsed,
               (struct traffic){after.tiles - before.tiles, after.bytes - before.bytes});
    phl_mpi_group_free(group);
    phl_disconnect(connection);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
