/* A victim and its neighbour with an OpenMP team in each process. */
#include "tests/bench/arithmetic.h"
#include "tests/bench/beside/case.h"

#include <omp.h>
#include <stddef.h>
#include <unistd.h>

enum {
    BATCH = 4096, /* jobs between two waits for all */
    WINDOW = 128, /* the same where they have dependencies, whose cost grows with the backlog */
};

/* Only their addresses matter, as dependencies. */
__attribute__((unused)) static char cells[2][STENCIL_WIDTH];

static pid_t prepare(enum shape shape)
{
    (void)shape;
#pragma omp parallel
    churn(0, 1);
    return getpid();
}

/* A task would run on the thread that waits for it, and never reach the pool. */
static void submit_probe(const struct work *work)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == omp_get_num_threads() - 1)
        work_do(work);
}

static void submit_independent(const struct work *work)
{
#pragma omp parallel
#pragma omp single
    for (unsigned i = 0; i < BATCH; i++) {
#pragma omp task
        work_do(work);
    }
}

static void submit_chain(const struct work *work)
{
#pragma omp parallel
#pragma omp single
    for (unsigned i = 1; i <= BATCH; i++) {
#pragma omp task depend(inout : cells[0][0])
        work_do(work);
        if (i % WINDOW == 0) {
#pragma omp taskwait
        }
    }
}

static void submit_stencil(const struct work *work)
{
#pragma omp parallel
#pragma omp single
    for (unsigned row = 1; row <= BATCH / STENCIL_WIDTH; row++) {
        for (unsigned i = 0; i < STENCIL_WIDTH; i++) {
            /* clang-format off */
#pragma omp task depend(out : cells[1 - row % 2][i]) \
    depend(in : cells[row % 2][left_of(i)], cells[row % 2][i], cells[row % 2][right_of(i)])
            /* clang-format on */
            work_do(work);
        }
        if (row * STENCIL_WIDTH % WINDOW == 0) {
#pragma omp taskwait
        }
    }
}

static void visit(const struct work *work, unsigned depth) /* NOLINT(misc-no-recursion) */
{
    if (depth == 0) {
        work_do(work);
        return;
    }
    for (int i = 0; i < 2; i++) {
#pragma omp task
        visit(work, depth - 1);
    }
#pragma omp taskwait
}

static void submit_tree(const struct work *work)
{
#pragma omp parallel
#pragma omp single
    visit(work, work->depth);
}

static void submit_loop(const struct work *work)
{
#pragma omp parallel for
    for (unsigned i = 0; i < LOOP_ELEMENTS; i++)
        work_do(work);
}

static void submit_sleeping(const struct work *work)
{
    (void)work;
#pragma omp parallel
    work_sleep();
}

int main(int argc, char **argv)
{
    static const struct runtime runtime = {
        prepare,
        {
            [SHAPE_PROBE] = submit_probe,
            [SHAPE_INDEPENDENT] = submit_independent,
            [SHAPE_CHAIN] = submit_chain,
            [SHAPE_STENCIL] = submit_stencil,
            [SHAPE_TREE] = submit_tree,
            [SHAPE_LOOP] = submit_loop,
            [SHAPE_SLEEPING] = submit_sleeping,
        },
    };
    const struct noisy_case noisy = case_parse(argc, argv, &runtime);
    case_measure(&noisy, &runtime, NULL);
    return 0;
}
