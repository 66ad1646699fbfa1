/* The kernels of the plugin "fixture", which every test has loaded. fixture.c describes them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FIXTURE_KERNELS(X)                                                                         \
    X(nop)                                                                                         \
    X(echo)                                                                                        \
    X(fails)                                                                                       \
    X(quits)                                                                                       \
    X(ticket)                                                                                      \
    X(spin)                                                                                        \
    X(look)                                                                                        \
    X(claim)                                                                                       \
    X(put)                                                                                         \
    X(append)                                                                                      \
    X(increment)                                                                                   \
    X(add_up)                                                                                      \
    X(count_steps)                                                                                 \
    X(aligned)                                                                                     \
    X(chatter)                                                                                     \
    X(fibonacci)                                                                                   \
    X(outrun)                                                                                      \
    X(descend)                                                                                     \
    X(declared)                                                                                    \
    X(variadic)                                                                                    \
    X(puppet)                                                                                      \
    X(blocking_nop)                                                                                \
    X(blocking_puppet)                                                                             \
    X(tidy_puppet)

#define ON_PURPOSE "failed on purpose"
#define NO_DATA "(no data)"

struct descent {
    uint64_t depth;
    uint64_t endless; /* the deepest job spins instead of failing */
};

struct declared_args {
    int32_t count;
    bool flag;
    char word[11];
};
