/* OpenMP tasks, which one thread of the team creates. It is built for libgomp and for libomp. */
#include "tests/bench/peers/peer.h"

enum {
    WINDOW = 128, /* jobs */
};

/*
 * For each new task, libgomp walks the unfinished ones that name the same address. A thread that
 * runs far ahead of the work would pay for that by the square, so it catches up now and then.
 * libomp does not walk them, and runs without the wait.
 */
static void pace(uint64_t created)
{
#ifdef WITH_LIBGOMP
    if (created % WINDOW == 0) {
#pragma omp taskwait
    }
#else
    (void)created;
#endif
}

static void start(void)
{
#pragma omp parallel
    churn(0, 1);
}

static uint64_t independent(uint64_t n, uint64_t grain)
{
#pragma omp parallel
#pragma omp single
    for (uint64_t i = 0; i < n; i++) {
#pragma omp task firstprivate(grain)
        independent_job(i, grain);
    }
    return 0;
}

static uint64_t chain(uint64_t n, uint64_t grain)
{
    (void)grain;
#pragma omp parallel
#pragma omp single
    for (uint64_t i = 0; i < n; i++) {
#pragma omp task depend(inout : rows[0][0])
        chain_job(i);
        pace(i + 1);
    }
    return rows[0][0].value;
}

static uint64_t stencil(uint64_t n, uint64_t grain)
{
#pragma omp parallel
#pragma omp single
    for (uint64_t step = 0; step < n; step++)
        for (unsigned i = 0; i < STENCIL_WIDTH; i++) {
            /* clang-format off */
#pragma omp task firstprivate(grain) depend(out : rows[1 - step % 2][i]) \
    depend(in : rows[step % 2][left_of(i)], rows[step % 2][i], rows[step % 2][right_of(i)])
            /* clang-format on */
            stencil_job(step, i, grain);
            pace(step * STENCIL_WIDTH + i + 1);
        }
    return stencil_checksum(n);
}

/* GCC keeps an iterator's list on the stack until the function returns. */
__attribute__((noinline)) static void create_graph_task(uint64_t job, uint64_t grain)
{
    /* clang-format off */
#pragma omp task firstprivate(job, grain) depend(inout : graph_cells[graph_written_cell(job)]) \
    depend(iterator(unsigned i = 0 : graph_read_count(job, graph_accesses)), \
           in : graph_cells[graph_read_cell(job, i)])
    /* clang-format on */
    graph_job(job, grain);
}

static uint64_t graph(uint64_t n, uint64_t grain)
{
#pragma omp parallel
#pragma omp single
    for (uint64_t job = 0; job < graph_jobs(n); job++) {
        create_graph_task(job, grain);
        pace(job + 1);
    }
    return graph_checksum();
}

static uint64_t fib_task(uint64_t n) /* NOLINT(misc-no-recursion) */
{
    if (n < 2)
        return n;
    uint64_t first;
    uint64_t second;
#pragma omp task shared(first)
    first = fib_task(n - 1);
#pragma omp task shared(second)
    second = fib_task(n - 2);
#pragma omp taskwait
    return first + second;
}

static uint64_t fib(uint64_t n, uint64_t grain)
{
    (void)grain;
    uint64_t result;
#pragma omp parallel
#pragma omp single
    result = fib_task(n);
    return result;
}

static uint64_t visit(const union node *node, node_expander *expand) /* NOLINT(misc-no-recursion) */
{
    union node children[MAX_CHILDREN];
    uint64_t results[MAX_CHILDREN];
    uint64_t sum;
    unsigned count = expand(node, children, &sum);
    if (count == 0)
        return sum;
    for (unsigned i = 0; i < count; i++) {
#pragma omp task shared(children, results)
        results[i] = visit(&children[i], expand);
    }
#pragma omp taskwait
    for (unsigned i = 0; i < count; i++)
        sum += results[i];
    return sum;
}

static uint64_t visit_root(union node root, node_expander *expand)
{
    uint64_t result;
#pragma omp parallel
#pragma omp single
    result = visit(&root, expand);
    return result;
}

static uint64_t queens(uint64_t n, uint64_t grain)
{
    (void)grain;
    return visit_root(queens_root(n), queens_expand);
}

static uint64_t tree(uint64_t n, uint64_t grain)
{
    return visit_root(unbalanced_root(n, grain), unbalanced_expand);
}

const struct peer peer = {
    .start = start,
    .independent = independent,
    .chain = chain,
    .stencil = stencil,
    .graph = graph,
    .fib = fib,
    .queens = queens,
    .tree = tree,
};
