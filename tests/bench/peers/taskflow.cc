/* Taskflow 4. Debian has no package of it, so the linter may meet this file without its headers. */
#if __has_include(<taskflow/taskflow.hpp>)
#include "tests/bench/peers/peer.h"

#include <taskflow/taskflow.hpp>

#include <array>
#include <numeric>
#include <optional>

namespace
{
std::optional<tf::Executor> executor;

void start()
{
    executor.emplace();
}

void stop()
{
    executor.reset();
}

uint64_t independent(uint64_t n, uint64_t grain)
{
    for (uint64_t i = 0; i < n; i++)
        executor->silent_async([=] { independent_job(i, grain); });
    executor->wait_for_all();
    return 0;
}

uint64_t chain(uint64_t n, uint64_t /*grain*/)
{
    tf::AsyncTask last = executor->silent_dependent_async([] { chain_job(0); });
    for (uint64_t i = 1; i < n; i++)
        last = executor->silent_dependent_async([=] { chain_job(i); }, last);
    executor->wait_for_all();
    return rows[0][0].value;
}

/* The three jobs that write a job's inputs are also the last readers of its output. */
uint64_t stencil(uint64_t n, uint64_t grain)
{
    std::array<tf::AsyncTask, STENCIL_WIDTH> tasks[2];
    for (uint64_t step = 0; step < n; step++)
        for (unsigned i = 0; i < STENCIL_WIDTH; i++) {
            const auto &above = tasks[step % 2];
            auto job = [=] { stencil_job(step, i, grain); };
            tasks[1 - step % 2][i] =
                step == 0 ? executor->silent_dependent_async(job)
                          : executor->silent_dependent_async(job, above[left_of(i)], above[i],
                                                             above[right_of(i)]);
        }
    executor->wait_for_all();
    return stencil_checksum(n);
}

uint64_t graph(uint64_t n, uint64_t grain)
{
    std::array<tf::AsyncTask, GRAPH_CELLS> writers; /* the last of each cell */
    std::array<tf::AsyncTask, GRAPH_MAX_ACCESSES> before;
    for (uint64_t job = 0; job < graph_jobs(n); job++) {
        uint64_t predecessors[GRAPH_MAX_ACCESSES];
        const unsigned count = graph_predecessors(job, predecessors);
        for (unsigned i = 0; i < count; i++)
            before[i] = writers[graph_written_cell(predecessors[i])];
        writers[graph_written_cell(job)] = executor->silent_dependent_async(
            [=] { graph_job(job, grain); }, before.begin(), before.begin() + count);
    }
    executor->wait_for_all();
    return graph_checksum();
}

uint64_t fib_task(uint64_t n)
{
    if (n < 2)
        return n;
    uint64_t first = 0;
    uint64_t second = 0;
    tf::TaskGroup group = executor->task_group();
    group.silent_async([&first, n] { first = fib_task(n - 1); });
    group.silent_async([&second, n] { second = fib_task(n - 2); });
    group.corun();
    return first + second;
}

uint64_t fib(uint64_t n, uint64_t /*grain*/)
{
    return executor->async([=] { return fib_task(n); }).get();
}

template <node_expander Expand> uint64_t visit(const node &parent)
{
    node children[MAX_CHILDREN];
    uint64_t results[MAX_CHILDREN];
    uint64_t term = 0;
    const unsigned count = Expand(&parent, children, &term);
    if (count == 0)
        return term;
    tf::TaskGroup group = executor->task_group();
    for (unsigned i = 0; i < count; i++)
        group.silent_async([&, i] { results[i] = visit<Expand>(children[i]); });
    group.corun();
    return std::accumulate(results, results + count, term);
}

uint64_t queens(uint64_t n, uint64_t /*grain*/)
{
    return executor->async([=] { return visit<queens_expand>(queens_root(n)); }).get();
}

uint64_t tree(uint64_t n, uint64_t grain)
{
    return executor->async([=] { return visit<unbalanced_expand>(unbalanced_root(n, grain)); })
        .get();
}

constexpr struct peer describe()
{
    struct peer all = {};
    all.start = start;
    all.stop = stop;
    all.independent = independent;
    all.chain = chain;
    all.stencil = stencil;
    all.graph = graph;
    all.fib = fib;
    all.queens = queens;
    all.tree = tree;
    return all;
}
} // namespace

const struct peer peer = describe();
#endif
