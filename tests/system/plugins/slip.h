/* The arguments of the kernels of the plugin "slip". */
#pragma once

#include <stdint.h>

/* What a kernel does once it has filled its buffer. */
enum sequel {
    THEN_END,
    THEN_ASK_AGAIN, /* for the pointer */
    THEN_YIELD,
    THEN_FAIL,
    THEN_GROW,
    THEN_EMPTY,
    THEN_RELEASE,
    THEN_LEND, /* to a child that fills it exactly */
    THEN_TAKE, /* into a value that it creates */
    THEN_CRASH,
};

/* Fill the buffer with 'X', and `excess` bytes behind it. */
struct slip {
    uint64_t buffer;
    uint64_t excess;
    uint64_t sequel;
    uint64_t size; /* if not 0, the buffer is first resized to that */
};

enum {
    SLIP_STATE_SIZE = 21
};
