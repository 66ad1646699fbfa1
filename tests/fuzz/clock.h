/*
 * Replaces the monotonic clock of the whole process, libevent's included, with one that moves a
 * little at each reading. So an input reaches the daemon's deadlines without waiting for them.
 */
#pragma once

#include <stdint.h>

void clock_skip(uint64_t nanoseconds);
