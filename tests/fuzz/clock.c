#include "tests/fuzz/clock.h"

#include "daemon/base/clock.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    READING_NS = 5000
};

static _Atomic uint64_t now = 1000 * NS_PER_SECOND;

void clock_skip(uint64_t nanoseconds)
{
    atomic_fetch_add(&now, nanoseconds);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE)
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = timespec_of(atomic_fetch_add(&now, READING_NS));
    return 0;
}
