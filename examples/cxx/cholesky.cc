/* Factors a matrix by tiles. Only the jobs' accesses order them. Link with LAPACKE and OpenBLAS. */
#include <phalanstery/phalanstery.hpp>

#include <cblas.h>
#include <iostream>
#include <lapacke.h>

constexpr int n = 1024, b = 128; /* the order of the matrix, and of a tile */
using In = phl::tile<const double>;
using Out = phl::tile<double>;

void potrf(Out a)
{
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', b, a.data(), n) != 0)
        throw std::domain_error("the matrix is not positive definite");
}

void trsm(In l, Out a)
{
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, b, b, 1, l.data(),
                n, a.data(), n);
}

void syrk(In l, Out a)
{
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, b, b, -1, l.data(), n, 1, a.data(), n);
}

void gemm(In l, In r, Out a)
{
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, b, b, b, -1, l.data(), n, r.data(), n, 1,
                a.data(), n);
}

int main(int argc, char **argv)
{
    return phl::run(argc, argv, [](phl::pool &pool) {
        auto matrix = pool.value<double[]>(n * n);
        pool.parallel_for(matrix, [](size_t i, double &a) { a = i / n == i % n ? n : 1; });
        auto a = matrix.tile(n, n, b, b);
        for (int k = 0; k < n / b; k++) {
            pool.post<potrf>(a(k, k));
            for (int i = k + 1; i < n / b; i++) {
                pool.post<trsm>(a(k, k), a(i, k));
                pool.post<syrk>(a(i, k), a(i, i));
                for (int j = k + 1; j < i; j++)
                    pool.post<gemm>(a(i, k), a(j, k), a(i, j));
            }
        }
        std::cout << matrix.read()[n * n - 1] << '\n';
    });
}
