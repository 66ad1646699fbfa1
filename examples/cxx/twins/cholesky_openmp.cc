/* ../cholesky.cc with OpenMP. */
#include <cblas.h>
#include <iostream>
#include <lapacke.h>
#include <vector>

constexpr int n = 1024, b = 128;

void potrf(double *a)
{
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', b, a, n) != 0)
        abort();
}

void trsm(const double *l, double *a)
{
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, b, b, 1, l, n, a,
                n);
}

void syrk(const double *l, double *a)
{
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, b, b, -1, l, n, 1, a, n);
}

void gemm(const double *l, const double *r, double *a)
{
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, b, b, b, -1, l, n, r, n, 1, a, n);
}

int main()
{
    openblas_set_num_threads(1);
    std::vector<double> matrix(n * n);
#pragma omp parallel for
    for (int i = 0; i < n * n; i++)
        matrix[i] = i / n == i % n ? n : 1;
    const auto a = [&](int row, int column) { return &matrix[(row * n + column) * b]; };
#pragma omp parallel
#pragma omp single
    for (int k = 0; k < n / b; k++) {
#pragma omp task depend(inout : *a(k, k))
        potrf(a(k, k));
        for (int i = k + 1; i < n / b; i++) {
#pragma omp task depend(in : *a(k, k)) depend(inout : *a(i, k))
            trsm(a(k, k), a(i, k));
#pragma omp task depend(in : *a(i, k)) depend(inout : *a(i, i))
            syrk(a(i, k), a(i, i));
            for (int j = k + 1; j < i; j++) {
#pragma omp task depend(in : *a(i, k), *a(j, k)) depend(inout : *a(i, j))
                gemm(a(i, k), a(j, k), a(i, j));
            }
        }
    }
    std::cout << matrix[n * n - 1] << '\n';
}
