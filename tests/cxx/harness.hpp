/*
 * Runs each TEST with a new pool, and so in a new host, on one daemon. Afterwards the pool must
 * have no error that the test has not seen, and the daemon no values. A program takes a pattern,
 * such as 'cancel*', to run only some tests.
 */
#pragma once

#include <phalanstery/phalanstery.hpp>

#include <csetjmp>
#include <cstdarg>
#include <numeric>

extern "C" {
#include <cmocka.h>
}
#undef fail

#define TEST(name)                                                                                 \
    static void name(phl::pool &pool);                                                             \
    static const bool added_##name = add_test(#name, name);                                        \
    static void name(phl::pool &pool)

bool add_test(const char *name, void (*body)(phl::pool &pool));

/* Another session, as another process would have. */
std::unique_ptr<phl::pool> another_pool();

/* The error that the expression must throw, after a check of its code and a part of its message. */
#define THROWS(code, words, ...)                                                                   \
    thrown_by([&] { (void)(__VA_ARGS__); }, code, words, __FILE__, __LINE__)
phl::error thrown_by(const std::function<void()> &action, int code, const char *words,
                     const char *file, int line);

#define assert_equal(actual, ...) assert_true((actual) == (__VA_ARGS__))

/* Holds back the jobs that start after it. */
class Gate
{
  public:
    explicit Gate(phl::pool &pool)
    {
        assert_int_equal(phl_external_new(pool.connection(), &outcome), 0);
    }
    phl_outcome handle() const
    {
        return outcome;
    }
    void open() const
    {
        assert_int_equal(phl_external_done(outcome, nullptr, 0), 0);
    }

  private:
    phl_outcome outcome{};
};

using Numbers = std::vector<int>;

inline Numbers count_to(int last)
{
    Numbers all(last);
    std::iota(all.begin(), all.end(), 1);
    return all;
}

inline int sum(std::span<const int> numbers)
{
    return std::reduce(numbers.begin(), numbers.end());
}
