/* The BLAS calls of a tiled Cholesky factorisation, which are the same in every runtime. */
#ifndef BENCH_STEP_H
#define BENCH_STEP_H

enum step_kind {
    POTRF,
    TRSM,
    SYRK,
    GEMM,
};

enum {
    STEP_MAX_TILES = 3,
};

/* A step changes the last of its tiles and reads the others. */
static inline unsigned step_tile_count(enum step_kind kind)
{
    return kind == POTRF ? 1 : kind == GEMM ? 3 : 2;
}

/* Each tile is square, in one piece and stored by columns. A failure shows in the residual. */
void step_apply(enum step_kind kind, int width, double *const *tiles);

/* Keeps each step on the thread that calls it. Returns 0. */
int step_use_one_thread(void);

#endif
