#include "examples/cholesky/matrix.h"

#include "examples/common/support.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BAND = 256, /* rows of L L' that are computed at a time */
};

/* Noise between -1 and 1, under a diagonal that outweighs the rest of its row. */
static double element(size_t row, size_t column, size_t n)
{
    uint32_t hash = (uint32_t)(row * n + column + 1) * UINT32_C(2654435761);
    hash = (hash ^ hash >> 15) * UINT32_C(2654435761);
    double noise = (double)hash / 0x1p31 - 1;
    return row == column ? noise + (double)n + 1 : noise;
}

void matrix_fill(double *a, size_t n)
{
    for (size_t row = 0; row < n; row++)
        for (size_t column = 0; column <= row; column++)
            a[row * n + column] = element(row, column, n);
}

/* Computes the rows of L L' from `first` up to `end`, at least as far as the diagonal. */
static void multiply_band(const double *l, size_t n, size_t first, size_t end, double *band)
{
    memcpy(band, l + first * n, (end - first) * n * sizeof *l);
    cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, (int)(end - first),
                (int)end, 1, l, (int)n, band, (int)n);
}

double matrix_residual(const double *l, size_t n)
{
    double *band = malloc(BAND * n * sizeof *band);
    if (!band)
        die(EXIT_FAILURE, "out of memory");
    openblas_set_num_threads(1); /* the cores are shared with the daemon's other clients */

    double error = 0;
    double norm = 0;
    for (size_t row = 0; row < n; row++) {
        if (row % BAND == 0)
            multiply_band(l, n, row, row + BAND < n ? row + BAND : n, band);
        for (size_t column = 0; column <= row; column++) {
            double wanted = element(row, column, n);
            double miss = wanted - band[row % BAND * n + column];
            double copies = row == column ? 1 : 2;
            error += copies * miss * miss;
            norm += copies * wanted * wanted;
        }
    }
    free(band);
    return sqrt(error / norm);
}
