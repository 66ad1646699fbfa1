/*
 * Times parallel-for, map and reduce over doubles: in a fenced plugin, in a trusted one and in
 * oneTBB. The three take turns, each with its own memory and as many threads as the daemon has
 * workers. The first round meets the page faults and does not count: `bench first-map` times those.
 */
#include "examples/common/support.h"
#include "tests/bench/daemon.h"
#include "tests/bench/doubles.h"

#include <phalanstery/inspect.h>
#include <phalanstery/parallel.h>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_reduce.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <unistd.h>
#include <vector>

namespace
{
enum Work {
    FOR,
    MAP,
    REDUCE,
    WORKS
};
const char *const work_names[WORKS] = {"for", "map", "reduce"};

struct Side {
    virtual ~Side() = default;
    virtual void increment() = 0; /* x += 1 */
    virtual void triple() = 0;    /* y = 3 x */
    virtual double sum() = 0;     /* of y */
    std::array<std::vector<double>, WORKS> times;
};

class Tbb : public Side
{
    using Range = tbb::blocked_range<size_t>;
    static constexpr size_t reduce_grain = 32768;
    const size_t count;
    const std::unique_ptr<double[]> x{new double[count]}, y{new double[count]};

  public:
    explicit Tbb(size_t count) : count(count)
    {
        tbb::parallel_for(size_t{0}, count, [&](size_t i) { x[i] = doubles_seed(i); });
    }

    void increment() override
    {
        tbb::parallel_for(Range(0, count), [&](const Range &part) {
            doubles_increment(&x[part.begin()], part.size());
        });
    }

    void triple() override
    {
        tbb::parallel_for(Range(0, count), [&](const Range &part) {
            doubles_triple(&x[part.begin()], &y[part.begin()], part.size());
        });
    }

    double sum() override
    {
        auto add_part = [&](const Range &part, double total) {
            return total + doubles_sum(&y[part.begin()], part.size());
        };
        return tbb::parallel_deterministic_reduce(Range(0, count, reduce_grain), 0.0, add_part,
                                                  std::plus<>());
    }
};

class Daemon : public Side
{
    phl_connection *const connection;
    phl_kernel seeding{}, incrementing{}, tripling{}, summing{};
    phl_value x{}, y{}, total{};
    phl_outcome outcome{};

    double await()
    {
        double result = 0;
        must(phl_result(outcome, &result, sizeof result));
        must(phl_outcome_free(outcome));
        return result;
    }

  public:
    Daemon(phl_connection *connection, uint32_t flags, size_t count) : connection(connection)
    {
        const std::unique_ptr<char, decltype(&free)> path(beside_program(".libs/loop_kernels.so"),
                                                          free);
        must(phl_plugin_load(connection, path.get(), flags));
        must(phl_kernel_find(connection, "doubles.seed", &seeding));
        must(phl_kernel_find(connection, "doubles.increment", &incrementing));
        must(phl_kernel_find(connection, "doubles.triple", &tripling));
        must(phl_kernel_find(connection, "doubles.sum", &summing));
        must(phl_value_from(connection, nullptr, count * sizeof(double), &x));
        must(phl_value_new(connection, &y));
        must(phl_value_new(connection, &total));
        must(phl_parallel_for(connection, seeding, nullptr, 0, x, &outcome));
        await();
    }

    void increment() override
    {
        must(phl_parallel_for(connection, incrementing, nullptr, 0, x, &outcome));
        await();
    }

    void triple() override
    {
        must(phl_map(connection, tripling, nullptr, 0, x, y, &outcome));
        await();
    }

    double sum() override
    {
        must(phl_reduce(connection, summing, nullptr, 0, y, total, &outcome));
        return await();
    }
};

void take_turn(Side &side, double expected)
{
    usleep(20000); /* for the threads of the side before to stop spinning */
    double marks[WORKS + 1] = {seconds()};
    side.increment();
    marks[FOR + 1] = seconds();
    side.triple();
    marks[MAP + 1] = seconds();
    const double sum = side.sum();
    marks[REDUCE + 1] = seconds();
    if (sum != expected)
        die(EXIT_FAILURE, "the sum is %.0f, and should be %.0f", sum, expected);
    for (size_t work = 0; work < WORKS; work++)
        side.times[work].push_back(1e3 * (marks[work + 1] - marks[work]));
}

double median_after_first(std::vector<double> times)
{
    std::sort(times.begin() + 1, times.end());
    return times[1 + (times.size() - 1) / 2];
}

size_t count_workers(phl_connection *connection)
{
    phl_status *status = nullptr;
    must(phl_status_get(connection, &status));
    const size_t workers = status->workers;
    phl_status_free(status);
    return workers;
}

void compare(phl_connection *connection, size_t count, size_t rounds)
{
    const size_t workers = count_workers(connection);
    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, workers);
    Tbb peer(count);
    Daemon trusted(connection, PHL_TRUSTED, count);
    Daemon fenced(connection, 0, count);
    Side *const sides[] = {&peer, &trusted, &fenced};

    double seeds = 0;
    for (size_t i = 0; i < count; i++)
        seeds += doubles_seed(i);
    for (size_t round = 0; round <= rounds; round++)
        for (size_t turn = 0; turn < std::size(sides); turn++)
            take_turn(*sides[(round + turn) % std::size(sides)],
                      3 * (seeds + static_cast<double>((round + 1) * count)));

    print("%zu doubles, %zu workers, milliseconds, medians of %zu rounds\n", count, workers,
          rounds);
    print("%-8s%10s%10s%10s%17s%18s\n", "", "fenced", "trusted", "oneTBB", "fenced / oneTBB",
          "trusted / oneTBB");
    for (size_t work = 0; work < WORKS; work++) {
        auto median = [&](const Side &side) { return median_after_first(side.times[work]); };
        print("%-8s%10.3f%10.3f%10.3f%17.2f%18.2f\n", work_names[work], median(fenced),
              median(trusted), median(peer), median(fenced) / median(peer),
              median(trusted) / median(peer));
    }
}
} // namespace

int main(int argc, char **argv)
{
    if (argc > 3)
        die(EXIT_USAGE, "usage: loops [COUNT [ROUNDS]]");
    const size_t count = argc > 1 ? parse_number("COUNT", argv[1], 1, 1ULL << 36) : 100000000;
    const size_t rounds = argc > 2 ? parse_number("ROUNDS", argv[2], 1, 10000) : 21;
    phl_connection *connection = nullptr;
    must(phl_connect(daemon_start(), &connection));
    compare(connection, count, rounds);
    phl_disconnect(connection);
    return daemon_stop() ? EXIT_SUCCESS : EXIT_FAILURE;
}
