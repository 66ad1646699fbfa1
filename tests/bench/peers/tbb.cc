/* oneTBB. Its tasks have no dependencies, so the ordered workloads use the flow graph. */
#include "tests/bench/peers/peer.h"

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_group.h>

#include <deque>
#include <optional>

namespace
{
namespace flow = tbb::flow;

std::optional<flow::graph> graph;
std::deque<flow::continue_node<flow::continue_msg>> nodes;

uint64_t independent(uint64_t n, uint64_t grain)
{
    tbb::task_group group;
    for (uint64_t i = 0; i < n; i++)
        group.run([=] { churn(i, grain); });
    group.wait();
    return 0;
}

/* A serial node queues its messages and takes them in turn, which is cheaper than a node each. */
uint64_t chain(uint64_t n, uint64_t /*grain*/)
{
    flow::function_node<uint64_t> node(*graph, flow::serial, [](uint64_t i) { chain_job(i); });
    for (uint64_t i = 0; i < n; i++)
        node.try_put(i);
    graph->wait_for_all();
    return rows[0][0].value;
}

/* The three jobs that write a job's inputs are also the last readers of its output. */
uint64_t stencil(uint64_t n, uint64_t grain)
{
    for (uint64_t step = 0; step < n; step++)
        for (unsigned i = 0; i < STENCIL_WIDTH; i++) {
            auto &node = nodes.emplace_back(
                *graph, [=](const flow::continue_msg &) { stencil_job(step, i, grain); });
            if (step > 0)
                for (const unsigned input : {left_of(i), i, right_of(i)})
                    flow::make_edge(nodes[(step - 1) * STENCIL_WIDTH + input], node);
        }
    for (unsigned i = 0; i < STENCIL_WIDTH; i++)
        nodes[i].try_put({});
    graph->wait_for_all();
    return stencil_checksum(n);
}

/* One context serves the whole tree, which saves making one in each call. */
uint64_t fib_task(uint64_t n, tbb::task_group_context &context)
{
    if (n < 2)
        return n;
    uint64_t first = 0;
    uint64_t second = 0;
    tbb::parallel_invoke([&] { first = fib_task(n - 1, context); },
                         [&] { second = fib_task(n - 2, context); }, context);
    return first + second;
}

uint64_t fib(uint64_t n, uint64_t /*grain*/)
{
    tbb::task_group_context context;
    return fib_task(n, context);
}

/* The threads start when there is work for them. */
void start()
{
    graph.emplace();
    independent(256, 4096);
}

void stop()
{
    nodes.clear();
    graph.reset();
}
} // namespace

const struct peer peer = {start, stop, independent, chain, stencil, fib, nullptr, nullptr};
