/* Times as 64-bit numbers of nanoseconds, and their conversion to the system's structs. */
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

/* Rounded up, so that a timer is never early. */
static inline struct timeval timeval_of(uint64_t ns)
{
    uint64_t microseconds = ns / 1000 + (ns % 1000 > 0);
    return (struct timeval){(time_t)(microseconds / 1000000), (long)(microseconds % 1000000)};
}
