/* The workloads in which the client submits a root, and kernels spawn all the other jobs. */
#include "tests/bench/trees.h"
#include "tests/bench/workloads.h"

static phl_kernel kernel;

static void prepare_fib(const struct trial *trial)
{
    trial_load(trial, "kernels");
    kernel = trial_kernel(trial, "bench.fib");
}

static uint64_t run_fib(const struct trial *trial)
{
    return trial_call(trial, PHL_JOB(kernel, PHL_ARGS(trial->n)));
}

static void prepare_queens(const struct trial *trial)
{
    trial_load(trial, "tree_kernels");
    kernel = trial_kernel(trial, "trees.queens");
}

static uint64_t run_queens(const struct trial *trial)
{
    const union node root = queens_root(trial->n);
    return trial_call(trial, PHL_JOB(kernel, PHL_ARGS(root)));
}

static void prepare_tree(const struct trial *trial)
{
    trial_load(trial, "tree_kernels");
    kernel = trial_kernel(trial, "trees.unbalanced");
}

static uint64_t run_tree(const struct trial *trial)
{
    const union node root = unbalanced_root(trial->n, trial->grain);
    return trial_call(trial, PHL_JOB(kernel, PHL_ARGS(root)));
}

const struct workload tree_workloads[] = {
    {"fib", FIB_MAX_N, fib_calls, prepare_fib, run_fib, NULL},
    {"queens", QUEENS_MAX_N, queens_jobs, prepare_queens, run_queens, NULL},
    {"tree", UINT64_MAX, one_job_each, prepare_tree, run_tree, NULL},
    {0},
};
