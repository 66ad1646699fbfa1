/* The plugin "probe", whose OpenCL work a test can hold back and spoil. */
#pragma once

#include <stdint.h>

enum {
    PROBE_GATES = 4,
};

enum flaw {
    NO_FLAW,
    BAD_SOURCE,
    BAD_NAME,
    BAD_ARGUMENT,
    MISSING_ARGUMENT,
    HUGE_BUFFER,
    MANY_BUFFERS,
    MANY_COMMANDS,
};

/* Of "probe.held", which adds x to y behind a new user event and then reports its progress. */
struct held_args {
    uint32_t gate;
    enum flaw flaw;
};

/* Of "probe.open", which gives that event a status. */
struct open_args {
    uint32_t gate;
    int32_t status;
};
