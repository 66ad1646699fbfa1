/*
 * assert() states the invariants that are cheap to test. debug_assert() is for those on a job's
 * path, and tests them only in a build that was configured with --enable-checks.
 */
#pragma once

#include <assert.h>
#include <stdbool.h>

#ifdef ENABLE_CHECKS
#define CHECKS_ARE_ON true
#else
#define CHECKS_ARE_ON false
#endif

#define debug_assert(condition)                                                                    \
    do {                                                                                           \
        if (CHECKS_ARE_ON)                                                                         \
            assert(condition);                                                                     \
    } while (0)
