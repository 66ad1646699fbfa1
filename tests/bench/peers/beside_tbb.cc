/* A victim and its neighbour with oneTBB's pool in each process. */
#include "tests/bench/arithmetic.h"
#include "tests/bench/beside/case.h"

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <deque>
#include <future>
#include <unistd.h>

namespace
{
namespace flow = tbb::flow;

constexpr unsigned BATCH = 4096; /* jobs between two waits for all */

/* The threads start when there is work for them. */
pid_t prepare(shape /*shape*/)
{
    tbb::parallel_for(0, 256, [](int i) { churn(i, 4096); });
    return getpid();
}

/* A task of a group would run on the thread that waits for it, and never reach the pool. */
void submit_probe(const work *job)
{
    auto done = std::make_shared<std::promise<void>>();
    tbb::this_task_arena::enqueue([=] {
        work_do(job);
        done->set_value();
    });
    done->get_future().wait();
}

void submit_independent(const work *job)
{
    tbb::task_group group;
    for (unsigned i = 0; i < BATCH; i++)
        group.run([=] { work_do(job); });
    group.wait();
}

void submit_chain(const work *job)
{
    flow::graph graph;
    flow::function_node<unsigned> node(graph, flow::serial, [=](unsigned) { work_do(job); });
    for (unsigned i = 0; i < BATCH; i++)
        node.try_put(i);
    graph.wait_for_all();
}

/* The graph is built once and run again and again. */
void submit_stencil(const work *job)
{
    static flow::graph graph;
    static std::deque<flow::continue_node<flow::continue_msg>> nodes;
    for (size_t i = nodes.size(); i < BATCH; i++) {
        auto &node = nodes.emplace_back(graph, [=](const flow::continue_msg &) { work_do(job); });
        const unsigned column = i % STENCIL_WIDTH;
        if (i >= STENCIL_WIDTH)
            for (const unsigned input : {left_of(column), column, right_of(column)})
                flow::make_edge(nodes[i - column - STENCIL_WIDTH + input], node);
    }
    for (unsigned i = 0; i < STENCIL_WIDTH; i++)
        nodes[i].try_put({});
    graph.wait_for_all();
}

void visit(const work *job, unsigned depth)
{
    const auto below = [=] { visit(job, depth - 1); };
    if (depth == 0)
        work_do(job);
    else
        tbb::parallel_invoke(below, below);
}

void submit_tree(const work *job)
{
    visit(job, job->depth);
}

void submit_loop(const work *job)
{
    tbb::parallel_for(0, int{LOOP_ELEMENTS}, [=](int) { work_do(job); });
}

void submit_sleeping(const work * /*job*/)
{
    tbb::parallel_for(0, int{LOOP_ELEMENTS}, [](int) { work_sleep(); });
}
} // namespace

int main(int argc, char **argv)
{
    runtime pool = {};
    pool.prepare = prepare;
    pool.submit[SHAPE_PROBE] = submit_probe;
    pool.submit[SHAPE_INDEPENDENT] = submit_independent;
    pool.submit[SHAPE_CHAIN] = submit_chain;
    pool.submit[SHAPE_STENCIL] = submit_stencil;
    pool.submit[SHAPE_TREE] = submit_tree;
    pool.submit[SHAPE_LOOP] = submit_loop;
    pool.submit[SHAPE_SLEEPING] = submit_sleeping;
    const noisy_case noisy = case_parse(argc, argv, &pool);
    case_measure(&noisy, &pool, nullptr);
    return 0;
}
