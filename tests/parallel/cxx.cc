#include <phalanstery/parallel.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

static int count_up(phl_chunk *chunk, int *data, size_t count)
{
    std::iota(data, data + count, static_cast<int>(chunk->first));
    return 0;
}
PHL_FOR(count_up, int);

static int even(phl_chunk *, const int *in, bool *keep, size_t count)
{
    std::transform(in, in + count, keep, [](int number) { return number % 2 == 0; });
    return 0;
}
PHL_FILTER(even, int);

static int halve(phl_chunk *, const int *in, long *out, size_t count)
{
    std::transform(in, in + count, out, [](int number) {
        if (number % 2 != 0)
            throw std::system_error(EDOM, std::generic_category(), "an odd number");
        return number / 2;
    });
    return 0;
}
PHL_MAP(halve, int, long);

static int sum(phl_chunk *, const long *in, long *total, size_t count)
{
    *total = std::accumulate(in, in + count, 0L);
    return 0;
}

static int add(phl_chunk *chunk, long *left, const long *right)
{
    if (chunk->args_size > 0)
        throw std::overflow_error("too much");
    *left += *right;
    return 0;
}
PHL_REDUCE(sum, long, long, add);

static const phl_operand renamed[] = {{"terms", PHL_READ, nullptr},
                                      {"total", PHL_OVERWRITE, nullptr}};

PHL_PLUGIN("cxx", PHL_LOOP(count_up), PHL_LOOP(even), PHL_LOOP(halve),
           PHL_LOOP(sum, PHL_SUMMARY("Adds numbers"), PHL_OPERANDS(renamed)));
