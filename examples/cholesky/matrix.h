/* The symmetric positive definite matrix A that the example factors: n by n, stored by rows. */
#ifndef CHOLESKY_MATRIX_H
#define CHOLESKY_MATRIX_H

#include <stddef.h>

/* Writes the lower triangle of A. */
void matrix_fill(double *a, size_t n);

/* |A - L L'| / |A| in the Frobenius norm, where `l` has zeros above its diagonal. */
double matrix_residual(const double *l, size_t n);

#endif
