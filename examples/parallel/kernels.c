#include <phalanstery/parallel.h>

static int number(phl_chunk *chunk, uint32_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)(chunk->first + i + 1);
    return 0;
}
PHL_FOR(number, uint32_t);

/* Its cost differs widely from one number to the next. */
static int is_prime(phl_chunk *chunk, const uint32_t *numbers, bool *keep, size_t count)
{
    (void)chunk;
    for (size_t i = 0; i < count; i++) {
        keep[i] = numbers[i] > 1;
        for (uint32_t divisor = 2; keep[i] && divisor * divisor <= numbers[i]; divisor++)
            keep[i] = numbers[i] % divisor != 0;
    }
    return 0;
}
PHL_FILTER(is_prime, uint32_t);

static int invert(phl_chunk *chunk, const uint32_t *numbers, double *inverses, size_t count)
{
    (void)chunk;
    for (size_t i = 0; i < count; i++)
        inverses[i] = 1.0 / numbers[i];
    return 0;
}
PHL_MAP(invert, uint32_t, double);

static int sum(phl_chunk *chunk, const double *terms, double *total, size_t count)
{
    (void)chunk;
    for (size_t i = 0; i < count; i++)
        *total += terms[i];
    return 0;
}

static int add(phl_chunk *chunk, double *left, const double *right)
{
    (void)chunk;
    *left += *right;
    return 0;
}
PHL_REDUCE(sum, double, double, add);

PHL_PLUGIN("primes", PHL_LOOP(number), PHL_LOOP(is_prime), PHL_LOOP(invert), PHL_LOOP(sum));
