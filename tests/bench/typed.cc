/*
 * Some workloads of `bench`, written with <phalanstery/phalanstery.hpp>, and two of its own. In
 * `results` each job of a chain takes the result of the one before. `quicksort` sorts in place.
 */
#include "examples/common/support.h"
#include "tests/bench/daemon.h"
#include "tests/bench/keys.h"
#include "tests/bench/race.h"
#include "tests/bench/tally.h"
#include "tests/bench/trees.h"

#include <phalanstery/phalanstery.hpp>

#define USAGE                                                                                      \
    "usage: typed independent|chain|after|results|stencil|roundtrip|fib|queens|quicksort N "       \
    "[GRAIN]"

// NOLINTBEGIN(misc-no-recursion)
namespace
{
using Number = phl::value<uint64_t>;

void burn(uint64_t seed, uint64_t grain)
{
    tally_add(churn(seed, grain));
}

void link(uint64_t &sum, uint64_t term)
{
    sum = fold(sum, term);
}

/* Only the order of the jobs protects the sum. */
uint64_t follow(uint64_t term)
{
    static std::atomic<uint64_t> shared_sum;
    const uint64_t sum = fold(shared_sum.load(std::memory_order_relaxed), term);
    shared_sum.store(sum, std::memory_order_relaxed);
    return sum;
}

void update(const uint64_t &left, const uint64_t &middle, const uint64_t &right,
            phl::overwrite<uint64_t> next, uint64_t grain)
{
    next.emplace(blend(left, middle, right, grain));
}

phl::task<uint64_t> fib(uint64_t n)
{
    if (n < 2)
        co_return n;
    auto a = phl::spawn<fib>(n - 1), b = phl::spawn<fib>(n - 2);
    co_return co_await a + co_await b;
}

phl::task<uint64_t> queens(node parent)
{
    node next[MAX_CHILDREN];
    uint64_t sum = 0;
    const unsigned count = queens_expand(&parent, next, &sum);
    if (count == 0)
        co_return sum;
    phl::group<uint64_t> children;
    for (unsigned i = 0; i < count; i++)
        children.spawn<queens>(next[i]);
    for (const uint64_t solutions : co_await children)
        sum += solutions;
    co_return sum;
}

/* It sorts one side itself, as oneTBB's parallel_invoke() does. */
void quicksort(std::span<uint32_t> keys, size_t leaf_size)
{
    if (keys.size() <= leaf_size)
        return keys_sort(keys.data(), keys.size());
    const size_t pivot = keys_partition(keys.data(), keys.size());
    phl::spawn<quicksort>(keys.first(pivot), leaf_size);
    quicksort(keys.subspan(pivot + 1), leaf_size);
}

struct Trial {
    const char *socket = nullptr;
    uint64_t n = 0, grain = 0;
    const struct Workload *workload = nullptr;
    std::unique_ptr<phl::pool> pool;
    std::array<std::array<Number, STENCIL_WIDTH>, 2> rows;
    phl::value<uint32_t[]> keys;
};

struct Workload {
    std::string_view name;
    uint64_t max_n;
    uint64_t (*job_count)(uint64_t n);
    uint64_t (*run)(Trial &trial, phl::pool &pool);
    uint64_t (*digest)(void *trial) = nullptr;
};

uint64_t run_independent(Trial &trial, phl::pool &pool)
{
    for (uint64_t i = 0; i < trial.n; i++)
        pool.post<burn>(i, trial.grain);
    pool.finish();
    return 0;
}

uint64_t run_chain(Trial &trial, phl::pool &pool)
{
    for (uint64_t i = 0; i < trial.n; i++)
        pool.post<link>(trial.rows[0][0], i);
    pool.finish();
    return trial.rows[0][0].get();
}

uint64_t run_after(Trial &trial, phl::pool &pool)
{
    auto last = pool.submit<follow>(0);
    for (uint64_t i = 1; i < trial.n; i++)
        last = pool.submit<follow>(phl::options().after(last), i);
    return last.get();
}

uint64_t run_results(Trial &trial, phl::pool &pool)
{
    auto last = pool.submit<fold>(0, 0);
    for (uint64_t i = 1; i < trial.n; i++)
        last = pool.submit<fold>(last, i);
    return last.get();
}

uint64_t run_stencil(Trial &trial, phl::pool &pool)
{
    for (uint64_t step = 0; step < trial.n; step++) {
        const auto &from = trial.rows[step % 2];
        for (unsigned i = 0; i < STENCIL_WIDTH; i++)
            pool.post<update>(from[left_of(i)], from[i], from[right_of(i)],
                              trial.rows[1 - step % 2][i], trial.grain);
    }
    pool.finish();
    uint64_t checksum = 0;
    for (const Number &cell : trial.rows[trial.n % 2])
        checksum = fold(checksum, cell.get());
    return checksum;
}

uint64_t run_roundtrip(Trial &trial, phl::pool &pool)
{
    for (uint64_t i = 0; i < trial.n; i++)
        pool.submit<burn>(i, 0).get();
    return 0;
}

uint64_t run_fib(Trial &trial, phl::pool &pool)
{
    return pool.submit<fib>(trial.n).get();
}

uint64_t run_queens(Trial &trial, phl::pool &pool)
{
    return pool.submit<queens>(queens_root(trial.n)).get();
}

uint64_t run_quicksort(Trial &trial, phl::pool &pool)
{
    pool.submit<quicksort>(trial.keys, sort_whole(1, trial.grain).leaf_size).get();
    return 0;
}

uint64_t read_tally(void *context)
{
    return static_cast<Trial *>(context)->pool->submit<tally_total>().get();
}

uint64_t digest_keys(void *context)
{
    const auto keys = static_cast<Trial *>(context)->keys.read();
    return keys_checksum(keys.begin(), keys.size());
}

const Workload workloads[] = {
    {"independent", UINT32_MAX, one_job_each, run_independent, read_tally},
    {"chain", UINT32_MAX, one_job_each, run_chain},
    {"after", UINT32_MAX, one_job_each, run_after},
    {"results", UINT32_MAX, one_job_each, run_results},
    {"stencil", UINT32_MAX, one_row_each, run_stencil},
    {"roundtrip", UINT32_MAX, one_job_each, run_roundtrip, read_tally},
    {"fib", FIB_MAX_N, fib_calls, run_fib},
    {"queens", QUEENS_MAX_N, queens_jobs, run_queens},
    {"quicksort", UINT32_MAX, one_job_each, run_quicksort, digest_keys},
};

void prepare(void *context)
{
    Trial &trial = *static_cast<Trial *>(context);
    trial.pool = std::make_unique<phl::pool>(0, nullptr, trial.socket);
    for (auto &row : trial.rows)
        for (uint64_t i = 0; i < STENCIL_WIDTH; i++)
            row[i] = trial.pool->value<uint64_t>(i);
    if (trial.workload->run == run_quicksort) {
        trial.keys = trial.pool->value<uint32_t[]>(trial.n);
        keys_fill(trial.keys.write().begin(), trial.n);
    }
    must(phl_flush(trial.pool->connection()));
}

uint64_t run(void *context)
{
    Trial &trial = *static_cast<Trial *>(context);
    return trial.workload->run(trial, *trial.pool);
}

void leave(void *context)
{
    static_cast<Trial *>(context)->pool.reset();
}
} // namespace
// NOLINTEND(misc-no-recursion)

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape)
{
    if (phl_is_host())
        const phl::pool host(argc, argv);
    Trial trial;
    for (const Workload &workload : workloads)
        if (argc > 1 && workload.name == argv[1])
            trial.workload = &workload;
    if (!trial.workload || argc < 3 || argc > 4)
        die(EXIT_USAGE, USAGE);
    trial.n = parse_number("N", argv[2], 1, trial.workload->max_n);
    trial.grain = argc == 4 ? parse_number("GRAIN", argv[3], 0, UINT64_MAX) : 0;
    trial.socket = daemon_start();
    const race timed{
        1, trial.workload->job_count(trial.n), prepare, run, trial.workload->digest, leave, &trial};
    race_run(&timed);
    if (!daemon_stop())
        die(EXIT_FAILURE, "the daemon did not stop cleanly");
    return EXIT_SUCCESS;
}
