/* oneTBB. Its tasks have no dependencies, so the ordered workloads use the flow graph. */
#include "tests/bench/peers/peer.h"

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_group.h>

#include <deque>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

namespace
{
namespace flow = tbb::flow;

std::optional<flow::graph> flow_graph;
std::deque<flow::continue_node<flow::continue_msg>> nodes;

uint64_t independent(uint64_t n, uint64_t grain)
{
    tbb::task_group group;
    for (uint64_t i = 0; i < n; i++)
        group.run([=] { independent_job(i, grain); });
    group.wait();
    return 0;
}

/* A serial node queues its messages and takes them in turn, which is cheaper than a node each. */
uint64_t chain(uint64_t n, uint64_t /*grain*/)
{
    flow::function_node<uint64_t> node(*flow_graph, flow::serial, [](uint64_t i) { chain_job(i); });
    for (uint64_t i = 0; i < n; i++)
        node.try_put(i);
    flow_graph->wait_for_all();
    return rows[0][0].value;
}

/* The three jobs that write a job's inputs are also the last readers of its output. */
uint64_t stencil(uint64_t n, uint64_t grain)
{
    for (uint64_t step = 0; step < n; step++)
        for (unsigned i = 0; i < STENCIL_WIDTH; i++) {
            auto &node = nodes.emplace_back(
                *flow_graph, [=](const flow::continue_msg &) { stencil_job(step, i, grain); });
            if (step > 0)
                for (const unsigned input : {left_of(i), i, right_of(i)})
                    flow::make_edge(nodes[(step - 1) * STENCIL_WIDTH + input], node);
        }
    for (unsigned i = 0; i < STENCIL_WIDTH; i++)
        nodes[i].try_put({});
    flow_graph->wait_for_all();
    return stencil_checksum(n);
}

uint64_t graph(uint64_t n, uint64_t grain)
{
    std::vector<uint64_t> sources;
    for (uint64_t job = 0; job < graph_jobs(n); job++) {
        auto &node = nodes.emplace_back(*flow_graph,
                                        [=](const flow::continue_msg &) { graph_job(job, grain); });
        uint64_t predecessors[GRAPH_MAX_ACCESSES];
        const unsigned count = graph_predecessors(job, predecessors);
        for (unsigned i = 0; i < count; i++)
            flow::make_edge(nodes[predecessors[i]], node);
        if (count == 0)
            sources.push_back(job);
    }
    for (const uint64_t job : sources)
        nodes[job].try_put({});
    flow_graph->wait_for_all();
    return graph_checksum();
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

template <node_expander Expand> uint64_t visit(const node &parent)
{
    node children[MAX_CHILDREN];
    uint64_t results[MAX_CHILDREN];
    uint64_t term = 0;
    const unsigned count = Expand(&parent, children, &term);
    if (count == 0)
        return term;
    tbb::task_group group;
    for (unsigned i = 0; i < count; i++)
        group.run([&, i] { results[i] = visit<Expand>(children[i]); });
    group.wait();
    return std::accumulate(results, results + count, term);
}

uint64_t queens(uint64_t n, uint64_t /*grain*/)
{
    return visit<queens_expand>(queens_root(n));
}

uint64_t tree(uint64_t n, uint64_t grain)
{
    return visit<unbalanced_expand>(unbalanced_root(n, grain));
}

using Keys = std::unique_ptr<uint32_t[]>;

Keys sorted(sort_range range)
{
    if (range.leaves == 1) {
        Keys keys(new uint32_t[sort_key_count(range)]);
        keys_sort_leaf(sort_input, range, keys.get());
        return keys;
    }
    Keys halves[2];
    tbb::task_group group;
    for (unsigned i = 0; i < 2; i++)
        group.run([&, i] { halves[i] = sorted(sort_half(range, i)); });
    group.wait();
    Keys keys(new uint32_t[sort_key_count(range)]);
    keys_merge(halves[0].get(), halves[1].get(), range, keys.get());
    return keys;
}

Keys sort_output;

uint64_t sort(uint64_t n, uint64_t grain)
{
    const sort_range whole = sort_whole(n, grain);
    sort_output = sorted(whole);
    return keys_checksum(sort_output.get(), sort_key_count(whole));
}

void sort_in_place(uint32_t *keys, size_t count, size_t leaf_size)
{
    if (count <= leaf_size)
        return keys_sort(keys, count);
    const size_t pivot = keys_partition(keys, count);
    tbb::parallel_invoke([=] { sort_in_place(keys, pivot, leaf_size); },
                         [=] { sort_in_place(keys + pivot + 1, count - pivot - 1, leaf_size); });
}

uint64_t quicksort(uint64_t n, uint64_t grain)
{
    sort_in_place(sort_input, n, sort_whole(1, grain).leaf_size);
    return 0;
}

uint64_t first_map(uint64_t n, uint64_t /*grain*/)
{
    using Range = tbb::blocked_range<size_t>;
    map_output = static_cast<double *>(allocate(n, sizeof *map_output));
    tbb::parallel_for(Range(0, n), [](const Range &part) {
        doubles_triple(map_input + part.begin(), map_output + part.begin(), part.size());
    });
    return 0;
}

uint64_t temporaries(uint64_t n, uint64_t /*grain*/)
{
    tbb::task_group group;
    for (uint64_t i = 0; i < n; i++)
        group.run([value = std::make_unique<uint64_t>(i)] { tally_add(*value); });
    group.wait();
    return 0;
}

/* The threads start when there is work for them. */
void start()
{
    flow_graph.emplace();
    tbb::task_group group;
    for (unsigned i = 0; i < 256; i++)
        group.run([=] { churn(i, 4096); });
    group.wait();
}

void stop()
{
    nodes.clear();
    flow_graph.reset();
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
    all.sort = sort;
    all.quicksort = quicksort;
    all.first_map = first_map;
    all.temporaries = temporaries;
    return all;
}
} // namespace

const struct peer peer = describe();
