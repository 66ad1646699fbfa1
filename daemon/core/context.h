/*
 * The state that a trusted plugin's code expects of a thread, and could leave changed for the next
 * plugin. A thread enters a context before a kernel's step, unless it is in that one already.
 */
#pragma once

#include <stdint.h>

struct context {
    uint64_t id; /* no other has it, and it is not 0 */
    uint64_t float_mode;
    void (*enter)(const struct context *context);
};
