/* A program's values, arguments, results and loops. */
#include "tests/cxx/harness.hpp"

using namespace std::chrono_literals;

namespace
{
struct Point {
    double x, y;
};

struct Large {
    std::array<int, 2000> numbers;
};

void scale(std::span<int> numbers, int factor)
{
    for (int &number : numbers)
        number *= factor;
}

void spoil(std::span<int> /*numbers*/)
{
    throw std::system_error(EDOM, std::generic_category(), "spoiled");
}

int twice(int number)
{
    return 2 * number;
}
} // namespace

TEST(accesses_follow_from_the_signature)
{
    const Gate gate(pool);
    auto x = pool.value<int[]>({1, 2, 3});
    auto total = pool.value<int>(0);
    pool.post<scale>(phl::options().after(gate), x, 10);
    const auto before = pool.submit<sum>(x);
    pool.post<scale>(x, 2);
    pool.post([](int &to, const std::span<const int> from) { to += sum(from); }, total, x);
    assert_false(before.wait_for(0s));
    gate.open();
    assert_int_equal(before.get(), 60);
    assert_int_equal(total.get(), 120);
    assert_equal(x.get(), Numbers{20, 40, 60});
}

TEST(plain_arguments_are_copied)
{
    auto large = std::make_unique<Large>();
    large->numbers.back() = 7;
    const auto describe = [](char mark, const Point &at, const Large &all, std::string_view word,
                             Numbers own) {
        own.push_back(static_cast<int>(at.y) + all.numbers.back());
        return mark + std::string(word) + std::to_string(sum(own));
    };
    assert_equal(pool.submit(describe, '#', Point{1, 20}, *large, "sum ", Numbers{100}).get(),
                 "#sum 127");
    const auto measure = [](const std::string &word, std::span<const int, 2> pair) {
        return word.size() + pair.size();
    };
    assert_int_equal(pool.submit(measure, "abc", Numbers(2)).get(), 5);
    THROWS(ERANGE, "another length", pool.submit(measure, "", Numbers(1)).get());
    assert_int_equal(pool.submit<sum>(Numbers{}).get(), 0);
    assert_int_equal(pool.submit<twice>(pool.value<int>(21)).get(), 42);
}

TEST(results_are_arguments_without_a_wait)
{
    const Gate gate(pool);
    const auto three = pool.submit([] { return 3; }, phl::options().after(gate));
    const auto numbers = pool.submit<count_to>(pool.submit<twice>(three));
    const auto total = pool.submit<sum>(numbers);
    const auto large = pool.submit([](const int &last) { return Large{{last}}; }, total);
    assert_false(large.ready());
    gate.open();
    assert_int_equal(large.get().numbers.front(), 21);
    assert_equal(numbers.get(), count_to(6));
    assert_equal(pool.submit<count_to>(0).get(), Numbers{});
}

TEST(an_error_reaches_the_program_with_its_origin)
{
    auto x = pool.value<int[]>({1});
    const auto spoiled = pool.submit<spoil>(x);
    const auto later = pool.submit<count_to>(pool.submit<sum>(x));
    const phl::error found = THROWS(EDOM, "spoiled", later.get());
    assert_int_equal(found.origin(), spoiled.id());
    assert_string_equal(strchr(found.kernel(), '.'), ".spoil");
    assert_int_equal(THROWS(EDOM, "spoiled", x.get()).origin(), spoiled.id());
    THROWS(EDOM, "spoiled", x.has_value());
    pool.finish();

    x.emplace({5});
    pool.post<spoil>(x);
    THROWS(EDOM, "spoiled", pool.finish());
}

TEST(a_crash_fails_its_job_and_the_pool_goes_on)
{
    THROWS(EOWNERDEAD, "lambda", pool.submit([] { _exit(3); }).get());
    assert_int_not_equal(pool.submit([] { return getpid(); }).get(), getpid());
}

TEST(an_unconstructed_value_throws)
{
    auto x = pool.value<int[]>();
    assert_false(x.has_value());
    THROWS(ENODATA, "unconstructed", x.get());
    THROWS(ENODATA, "unconstructed", x.write());
    THROWS(ENODATA, "unconstructed", pool.submit<sum>(x).get());
    THROWS(ENODATA, "unconstructed", pool.submit<scale>(pool.value<int[]>(), 1).get());
    x.emplace(2);
    assert_true(x.has_value());
    assert_equal(x.get(), Numbers{0, 0});

    auto point = pool.value<Point>();
    THROWS(ENODATA, "unconstructed",
           pool.submit([](phl::buffer<Point> at) { at->x++; }, point).get());
    point.emplace(1.0, 2.0);
    assert_true(point.read()->y == 2);
    THROWS(ESTALE, "empty", phl::value<int>().get());
}

TEST(wrappers_choose_the_mode)
{
    auto x = pool.value<int[]>({1, 2});
    THROWS(EDOM, "spoiled", pool.submit<spoil>(x).get());
    assert_false(pool.submit([](phl::maybe<const int[]> in) { return in.has_value(); }, x).get());
    THROWS(ECANCELED, "spoiled", pool.submit([](phl::or_cancel<const int[]> /*in*/) {}, x).get());
    pool.post([](phl::recover<int[]> both) { both.resize(3).back() = 3; }, x);
    assert_equal(x.get(), Numbers{1, 2, 3});

    THROWS(EDOM, "spoiled", pool.submit<spoil>(x).get());
    pool.post([](phl::overwrite<int[]> out) { out.emplace(count_to(3)); }, x);
    assert_equal(x.get(), Numbers{1, 2, 3});
    THROWS(EPERM, "fixed",
           pool.submit([](phl::buffer<int[]> out) { out.resize(9); }, x.alias(0, 1)).get());
}

TEST(a_write_in_place_orders_jobs_and_fails_with_an_exception)
{
    auto x = pool.value<int[]>(2);
    phl::future<int> total;
    {
        const auto numbers = x.write();
        total = pool.submit<sum>(x);
        numbers[1] = 5;
    }
    assert_int_equal(total.get(), 5);
    const auto give_up = [&] {
        const auto numbers = x.write();
        throw phl::error(EINTR, "given up");
    };
    THROWS(EINTR, "given up", give_up());
    THROWS(EIO, "an exception ended", x.get());
}

TEST(a_copy_and_a_take_come_in_their_turn)
{
    const Gate gate(pool);
    auto x = pool.value<int[]>({1, 2});
    pool.post<scale>(phl::options().after(gate), x, 10);
    const auto copy = x;
    pool.post<scale>(x, 2);
    const auto taken = x.take();
    const auto nothing = x.take();
    gate.open();
    assert_equal(copy.get(), Numbers{10, 20});
    assert_equal(taken.get(), Numbers{20, 40});
    THROWS(ENODATA, "unconstructed", nothing.get());
    assert_false(x.has_value());
    THROWS(EPERM, "cannot be taken", x.alias(0, 0).take());
}

TEST(an_assignment_rebinds_or_writes_through)
{
    auto x = pool.value<int[]>({1, 2, 3});
    auto tail = x.alias(1, 2);
    auto same = tail;
    same = pool.value<int[]>({8, 9});
    x.at(0) = pool.value<int>(7);
    THROWS(EINVAL, "would overwrite", same = x.alias(0, 2));
    assert_equal(x.get(), Numbers{7, 8, 9});

    const auto other = pool.value<int[]>({4});
    x = other;
    pool.post<scale>(x, 2);
    assert_equal(x.get(), Numbers{8});
    assert_equal(other.get(), Numbers{4});
    assert_equal(tail.get(), Numbers{8, 9});
    x = x.take();
    assert_equal(x.get(), Numbers{8});
}

TEST(parts_are_independent)
{
    const Gate gate(pool);
    auto x = pool.value<int[]>(count_to(5));
    auto parts = x.split(2);
    pool.post<scale>(phl::options().after(gate), parts[0], 10);
    pool.post<scale>(parts[1], -1);
    assert_equal(parts[1].get(), Numbers{-4, -5});
    gate.open();
    x.merge();
    assert_equal(x.split({1, 4})[1].get(), Numbers{20, 30, -4, -5});
}

TEST(tiles_have_rows)
{
    auto matrix = pool.value<int[]>(count_to(9));
    auto tiles = matrix.tile(3, 3, 2, 2);
    const auto add_to_last_row = [](phl::tile<int> to, phl::tile<const int> from) {
        for (size_t j = 0; j < to.columns(); j++)
            to(to.rows() - 1, j) += from(0, j);
    };
    pool.post(add_to_last_row, tiles(0, 0), tiles(1, 0));
    assert_equal(tiles(0, 0).get(), Numbers{1, 2, 11, 13});
    tiles(0, 1).emplace(2);
    assert_equal(matrix.get(), Numbers{1, 2, 0, 11, 13, 0, 7, 8, 9});
    THROWS(EINVAL, "gaps", pool.submit<sum>(tiles(0, 0)).get());
    THROWS(ERANGE, "no such tile", tiles(0, 2));
}

TEST(another_session_opens_a_name_of_its_type)
{
    const auto other = another_pool();
    auto counter = pool.named<int>("counter", 1);
    auto opened = other->named<int>("counter", 5);
    counter = pool.value<int>(counter.get() + 1);
    pool.finish();
    assert_int_equal(opened.get(), 2);
    THROWS(EPROTOTYPE, "\"int32\", and not \"Point\"", other->open<Point>("counter"));
    THROWS(ENOENT, "missing", other->open<int>("missing"));

    uint64_t version = 0;
    other->open<int>("counter", &version);
    const auto next = other->watch("counter", version);
    pool.value<int[]>({3, 4}).publish("counter");
    assert_true(next.get() > version);
    assert_equal(other->open<int[]>("counter").get(), Numbers{3, 4});
    THROWS(EPROTOTYPE, "8 bytes", other->open<int>("counter").get());
    pool.unlink("counter");
}

TEST(options_and_cancels_reach_the_job)
{
    const auto spin = [] {
        while (!phl::canceled())
            sched_yield();
    };
    THROWS(ETIMEDOUT, "", pool.submit(spin, phl::options().timeout(1ms)).get());
    THROWS(ENOENT, "nowhere", pool.submit(spin, phl::options().executor("nowhere")).get());
    const auto endless = pool.submit(spin);
    assert_true(endless.cancel());
    THROWS(ECANCELED, "", endless.get());
    assert_false(endless.cancel());
    THROWS(EPERM, "only a kernel", phl::canceled());
}

namespace
{
bool is_beyond_the_workers()
{
    return phl_worker(phl::this_job()) >= phl_worker_count(phl::this_job());
}
} // namespace

TEST(a_blocking_kernel_has_a_thread_of_its_own)
{
    assert_true(pool.submit<phl::blocking<is_beyond_the_workers>>().get());
    assert_false(pool.submit<is_beyond_the_workers>().get());
}

TEST(loops_take_lambdas)
{
    constexpr long count = 100000;
    auto x = pool.value<int[]>(count);
    pool.parallel_for(
        x, [](size_t index, int &number, int step) { number = static_cast<int>(index) * step; }, 2);
    const auto looked_up = pool.map(
        x, [](int number, std::span<const int> table) { return 0.5 * table[number % 3]; },
        Numbers{2, 4, 6});
    const auto total = pool.reduce(x, 0L);
    const auto shares = pool.map(
        x, [](int number, long all) { return all - number; }, total);
    const auto most = pool.reduce(
        x, 0, [](int a, int b) { return std::max(a, b); },
        [](int number) { return number % 1000; });
    assert_int_equal(total.get(), count * (count - 1));
    assert_int_equal(shares.read()[1], total.get() - 2);
    assert_true(looked_up.size() == count && looked_up.read()[1] == 3);
    assert_int_equal(most.get(), 998);
    assert_int_equal(pool.reduce(Numbers{}, 1, std::multiplies<>()).get(), 1);

    assert_int_equal(pool.reduce(x, 7L).get(), total.get() + 7);

    const auto refuse = [](int &number) {
        if (number >= 500 && !phl::canceled())
            throw std::runtime_error("refused " + std::to_string(number));
    };
    THROWS(EIO, "refused 500", pool.parallel_for(x, refuse).get());
}
