/* Kernels that spawn and await. */
#include "tests/cxx/harness.hpp"

#include <malloc.h>
#include <random>
#include <thread>

using namespace std::chrono_literals;

// NOLINTBEGIN(misc-no-recursion)
namespace
{
/* These live in the host. */
std::atomic<int> constructed, destroyed;

struct Local {
    Local()
    {
        constructed++;
    }
    Local(const Local &) = delete;
    ~Local()
    {
        destroyed++;
    }
};

Numbers count_locals()
{
    return {constructed, destroyed};
}

/* Returns once the job has stopped, and its kernel has made `count` locals. */
void await_locals(phl::pool &pool, int count)
{
    while (pool.submit<count_locals>().get().front() < count)
        continue;
}

struct Complaint : std::runtime_error {
    explicit Complaint(int number)
        : std::runtime_error("complaint " + std::to_string(number)), number(number)
    {
    }
    int number;
};

int complain(int number)
{
    throw Complaint(number);
}

int identity(int number)
{
    return number;
}

phl::task<long> fib(int n)
{
    if (n < 2)
        co_return n;
    auto a = phl::spawn<fib>(n - 1), b = phl::spawn<fib>(n - 2);
    co_return co_await a + co_await b;
}

phl::task<> forever()
{
    const Local local;
    co_await phl::timer(std::chrono::hours::max());
}

phl::task<int> depth(int n)
{
    const Local local;
    if (n > 0)
        co_return 1 + co_await depth(n - 1);
    co_await phl::yield();
    co_return 0;
}
} // namespace

TEST(children_are_awaited)
{
    assert_int_equal(pool.submit<fib>(15).get(), 610);
}

TEST(tasks_nest_within_one_job)
{
    const auto nest = []() -> phl::task<int> {
        int total = co_await depth(1000);
        for (int i = 0; i < 200000; i++)
            total += co_await []() -> phl::task<int> { co_return 1; }();
        co_return total;
    };
    assert_int_equal(pool.submit(nest).get(), 201000);
    assert_equal(pool.submit<count_locals>().get(), Numbers{1001, 1001});
}

namespace
{
phl::task<std::string> pass_results()
{
    const auto numbers = phl::spawn<count_to>(phl::spawn<identity>(4));
    const auto total = phl::spawn<sum>(numbers);
    const Numbers own{1, 2};
    const auto [all, small, local, timed] =
        co_await phl::all(numbers, total, phl::spawn<sum>(own), phl::timer(1ms));
    const Numbers again = co_await numbers;
    co_return std::to_string(all.size() + again.size()) + " " + std::to_string(small + local);
}
} // namespace

TEST(results_of_any_size_pass_between_children)
{
    assert_equal(pool.submit<pass_results>().get(), "8 13");
    const auto many = []() -> phl::task<int> {
        std::vector<phl::child<int>> children(200);
        for (int i = 0; auto &child : children)
            child = phl::spawn<identity>(++i);
        co_return sum(co_await phl::all(children));
    };
    assert_int_equal(pool.submit(many).get(), 20100);
}

namespace
{
/* The exception passes a coroutine that awaits it, and two kernels that do not. */
phl::task<> relay(int level)
{
    const Local local;
    if (level == 2)
        co_await phl::spawn<relay>(1);
    else
        phl::spawn([] { phl::spawn<complain>(7); });
}

phl::task<int> catch_all()
{
    int caught = 0;
    for (int i = 0; i < 100; i++) {
        try {
            co_await phl::spawn<relay>(2);
        } catch (const Complaint &complaint) {
            caught += complaint.number;
        }
    }
    auto first = phl::spawn<complain>(1);
    auto both = phl::all(phl::spawn<identity>(first), phl::spawn<complain>(2));
    try {
        co_await both;
    } catch (const Complaint &complaint) {
        caught += complaint.number;
    }
    first.ignore();
    co_return caught;
}
} // namespace

TEST(an_exception_is_thrown_at_the_co_await)
{
    assert_int_equal(pool.submit<catch_all>().get(), 701);
    assert_equal(pool.submit<count_locals>().get(), Numbers{200, 200});
}

TEST(an_exception_that_nobody_catches_keeps_its_origin)
{
    const auto root = pool.submit<relay>(2);
    const phl::error found = THROWS(EIO, "complaint 7", root.get());
    assert_string_equal(strchr(found.kernel(), '.'), ".complain.child");
    assert_int_not_equal(found.origin(), root.id());

    const auto after_many = [] {
        for (int i = 0; i < 100; i++)
            phl::spawn<identity>(i);
        phl::spawn<complain>(8);
    };
    THROWS(EIO, "complaint 8", pool.submit(after_many).get());
}

TEST(a_group_is_awaited_as_one)
{
    const auto gather = [](int count, bool has_other_child) -> phl::task<Numbers> {
        phl::child<> other;
        if (has_other_child)
            other = phl::spawn<forever>();
        phl::group<int> children;
        Numbers seen;
        children.spawn<identity>(1);
        children.spawn<complain>(2);
        children.spawn<complain>(3);
        try {
            co_await children;
        } catch (const Complaint &complaint) {
            seen.push_back(complaint.number);
        }
        for (int i = 0; i < count; i++)
            children.spawn([](int number) { return number; }, i);
        for (const int number : co_await children)
            seen.push_back(number + 3);
        if (has_other_child)
            other.cancel();
        co_return seen;
    };
    for (const int count : {0, 3, 100}) {
        Numbers expected = count_to(count + 2);
        expected.erase(expected.begin());
        assert_equal(pool.submit(gather, count, false).get(), expected);
        assert_equal(pool.submit(gather, count, true).get(), expected);
    }

    const auto pass_on = []() -> phl::task<> {
        phl::group<> children;
        children.spawn<relay>(2);
        co_await children;
    };
    const phl::error found = THROWS(EIO, "complaint 7", pool.submit(pass_on).get());
    assert_string_equal(strchr(found.kernel(), '.'), ".complain.child");
}

TEST(a_cancel_unwinds_each_frame_once)
{
    const auto stubborn = []() -> phl::task<> {
        const Local local;
        phl::spawn<forever>();
        for (;;) {
            try {
                co_await forever();
            } catch (...) {
                constructed = -1;
            }
        }
    };
    const auto root = pool.submit(stubborn);
    await_locals(pool, 3);
    root.cancel();
    THROWS(ECANCELED, "", root.get());
    pool.finish();
    assert_equal(pool.submit<count_locals>().get(), Numbers{3, 3});
}

TEST(any_gives_the_first_that_ends)
{
    const auto race = []() -> phl::task<Numbers> {
        const auto slow = phl::spawn<forever>();
        Numbers seen;
        seen.push_back(static_cast<int>(co_await phl::any(slow, phl::timer(1ms))));
        try {
            co_await phl::any(slow, phl::spawn<complain>(5));
        } catch (const Complaint &complaint) {
            seen.push_back(complaint.number);
        }
        slow.cancel();
        try {
            co_await slow;
        } catch (const phl::error &failure) {
            seen.push_back(failure.code().value());
        }
        seen.push_back(constructed - destroyed);
        co_return seen;
    };
    assert_equal(pool.submit(race).get(), Numbers{1, 5, ECANCELED, 0});
}

TEST(a_promise_is_completed_from_another_thread)
{
    const auto wait = [](bool keeps) -> phl::task<int> {
        phl::promise<int> promise;
        const auto result = promise.result();
        const std::jthread thread([keeps, own = std::move(promise)]() mutable {
            if (keeps)
                own.set_value(9);
        });
        co_return co_await phl::spawn<identity>(result);
    };
    assert_int_equal(pool.submit(wait, true).get(), 9);
    THROWS(EOWNERDEAD, "without a result", pool.submit(wait, false).get());
}

namespace
{
phl::task<int> claim(phl::lazy<const int> late)
{
    const bool was_ready = late.ready() || late.has_value();
    const Local local;
    co_await late;
    co_return was_ready ? -1 : *late;
}
} // namespace

TEST(a_lazy_buffer_is_awaited)
{
    const Gate gate(pool);
    auto x = pool.value<int>(0);
    pool.post([](int &number) { number = 4; }, phl::options().after(gate), x);
    const auto claimed = pool.submit<claim>(x);
    await_locals(pool, 1);
    gate.open();
    assert_int_equal(claimed.get(), 4);

    pool.post([](int &number) { number = complain(3); }, x);
    THROWS(EIO, "complaint 3", pool.submit<claim>(x).get());
    assert_equal(pool.submit<count_locals>().get(), Numbers{2, 2});
}

namespace
{
/* Nothing is awaited, so only the ranges order the merges behind the sorts. */
void merge_sort(std::span<int> keys)
{
    if (keys.size() < 2)
        return;
    phl::spawn<merge_sort>(keys.first(keys.size() / 2));
    phl::spawn<merge_sort>(keys.subspan(keys.size() / 2));
    phl::spawn(
        [](std::span<int> all) {
            std::inplace_merge(all.begin(), all.begin() + std::ssize(all) / 2, all.end());
        },
        keys);
}

void meet(std::span<int> own)
{
    const Local local;
    while (constructed < 2)
        std::this_thread::yield();
    own.front()++;
}
} // namespace

TEST(spans_are_lent_as_ranges)
{
    Numbers keys = count_to(1000);
    std::shuffle(keys.begin(), keys.end(), std::mt19937(1)); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    auto x = pool.value<int[]>(keys);
    pool.post<merge_sort>(x);
    assert_equal(x.get(), count_to(1000));

    const auto lend = [](std::span<int> all) -> phl::task<int> {
        phl::spawn<meet>(all.first(1));
        phl::spawn<meet>(all.subspan(1));
        phl::spawn([](int &to, const int &from) { to *= from; }, all[0], all[1]);
        co_await phl::join();
        co_return all[0];
    };
    assert_int_equal(pool.submit(lend, x).get(), 6);

    const auto lend_a_local = [] {
        Numbers own(2);
        phl::spawn<meet>(own);
    };
    THROWS(EINVAL, "only what lies in a buffer", pool.submit(lend_a_local).get());
}

TEST(a_child_gets_the_tile_that_it_is_passed)
{
    auto matrix = pool.value<int[]>(8);
    auto tiles = matrix.tile(2, 4, 2, 2);
    const auto lend = [](phl::tile<int> /*left*/, phl::tile<int> right) {
        phl::spawn([](phl::tile<int> own) { own(0, 0) = own(1, 1) = 7; }, right);
    };
    pool.post(lend, tiles(0, 0), tiles(0, 1));
    assert_equal(matrix.get(), Numbers{0, 0, 7, 0, 0, 0, 0, 7});
}

TEST(a_new_buffer_may_lie_where_a_lent_one_did)
{
    const auto reuse = [](phl::buffer<int[]> x) -> phl::task<Numbers> {
        const auto fill = [](std::span<int> all) { all.front() = 7; };
        const auto grow = [](phl::buffer<int[]> own) { own.resize(own.size() * 100); };
        auto first = phl::create<int[]>(), second = phl::create<int[]>(),
             third = phl::create<int[]>();
        const size_t size = x.size();
        co_await phl::spawn(grow, x);
        first.emplace(size);
        co_await phl::spawn(fill, *first);
        co_await first;
        co_await phl::spawn(grow, first);
        second.emplace(size);
        co_await first;
        co_await phl::spawn(fill, *second);
        const std::span<int> before = third.emplace(1);
        phl::spawn([](phl::overwrite<int[]> own) { own[0] = 3; }, third);
        const int total = co_await phl::spawn<sum>(before);
        co_await x;
        Numbers seen(1, x[0]);
        seen.push_back(first[0]), seen.push_back(second[0]), seen.push_back(total);
        co_return seen;
    };
    assert_equal(pool.submit(reuse, pool.value<int[]>(100)).get(), Numbers{0, 7, 7, 3});
}

TEST(a_failure_that_is_not_thrown_fails_the_parent)
{
    const auto add = []() -> phl::task<int> {
        const auto a = phl::spawn<complain>(1), b = phl::spawn<complain>(2);
        co_await phl::join();
        try {
            co_return co_await a + co_await b;
        } catch (const Complaint &) {
            co_return 0;
        }
    };
    THROWS(EIO, "complaint 2", pool.submit(add).get());
}

TEST(a_child_that_recovers_heals_a_range)
{
    const auto repair = [](std::span<int> all) -> phl::task<> {
        try {
            co_await phl::spawn([](int &own) { own = complain(1); }, all[0]);
        } catch (const Complaint &) {
            phl::spawn([](phl::recover<int> own) { *own = 5; }, all[0]);
        }
    };
    auto x = pool.value<int[]>(2);
    pool.post(repair, x);
    assert_equal(x.get(), Numbers{5, 0});
}

TEST(an_error_counts_before_a_cancel)
{
    const auto both = []() -> phl::task<> {
        const auto canceled = phl::spawn<forever>();
        auto failed = phl::spawn<complain>(4);
        canceled.cancel();
        try {
            co_await phl::all(canceled, failed);
        } catch (...) {
            failed.ignore();
            throw;
        }
    };
    THROWS(EIO, "complaint 4", pool.submit(both).get());
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(a_coroutine_that_goes_on_for_long_does_not_grow)
{
    const auto growth = [](int rounds) -> phl::task<long> {
        long before = 0;
        for (int i = 0; i < 2 * rounds; i++) {
            if (i == rounds)
                before = static_cast<long>(mallinfo2().uordblks);
            phl::spawn<complain>(1).ignore();
            co_await phl::spawn<sum>(phl::spawn<count_to>(2));
            try {
                co_await phl::all(phl::spawn<complain>(2), phl::spawn<complain>(3));
            } catch (const Complaint &) {
                continue;
            }
        }
        co_return (static_cast<long>(mallinfo2().uordblks) - before) / rounds;
    };
    assert_true(pool.submit(growth, 17000).get() < 32);
}
#endif

TEST(created_values_are_lent_and_taken)
{
    const auto make = [](phl::overwrite<int[]> out) -> phl::task<bool> {
        auto scratch = phl::create<int[]>(1U);
        phl::spawn([](phl::overwrite<int[]> to) { to.emplace(count_to(3)); }, scratch);
        const bool was_there = scratch.has_value();
        co_await scratch;
        co_await phl::parallel_for((*scratch).subspan(1), [](int &number) { number *= 10; });
        co_await scratch;
        out.take(scratch);
        co_return was_there || scratch.has_value();
    };
    auto x = pool.value<int[]>();
    assert_false(pool.submit(make, x).get());
    assert_equal(x.get(), Numbers{1, 20, 30});

    const auto squares = [](std::span<const int> all) -> phl::task<long> {
        const auto squared = phl::map(all, [](int number) { return number * number; });
        co_return co_await phl::reduce(squared, 0L);
    };
    assert_int_equal(pool.submit(squares, x).get(), 1301);
}
// NOLINTEND(misc-no-recursion)
