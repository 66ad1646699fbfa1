/* The soak's verdict, on series whose shape is known. */
#include "tests/soak/gauge.h"
#include "tests/unit/unit.h"

enum {
    COUNT = 8
};

static bool has_grown(enum gauge gauge, const uint64_t values[COUNT])
{
    struct sample samples[COUNT] = {0};
    for (size_t i = 0; i < COUNT; i++)
        samples[i].values[gauge] = values[i];
    return gauge_has_grown(gauge, samples, COUNT);
}

#define HAS_GROWN(gauge, ...) has_grown(gauge, (const uint64_t[COUNT]){__VA_ARGS__})

static void a_leak_is_growth(void **state)
{
    (void)state;
    assert_true(HAS_GROWN(GAUGE_DESCRIPTORS, 20, 20, 20, 20, 20, 20, 20, 21));
    assert_true(HAS_GROWN(GAUGE_MEMORY, 1000, 2000, 3000, 4000, 5000, 6000, 7000, 8000));
    assert_true(HAS_GROWN(GAUGE_MEMORY, 90000, 2000, 3000, 4000, 5000, 6000, 7000, 8000));
}

static void a_warm_up_and_noise_are_not(void **state)
{
    (void)state;
    assert_false(HAS_GROWN(GAUGE_DESCRIPTORS, 10, 15, 20, 20, 20, 20, 20, 20));
    assert_false(HAS_GROWN(GAUGE_MEMORY, 1000, 5000, 9000, 6000, 9000, 5000, 12000, 7000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leak_is_growth),
        cmocka_unit_test(a_warm_up_and_noise_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
