/* All that the client and the kernels saw in one run of a program. */
#pragma once

#include "tests/oracle/program.h"

enum {
    TEXT_SIZE = 160
};

/* A final outcome, or the error of phl_finish(). The state is PHL_PENDING if nobody looked. */
struct sighting {
    int state;
    int code;
    phl_id id; /* its own, or 0 if it was not asked for */
    phl_id origin;
    int result_size;
    unsigned char result[PHL_RESULT_MAX];
    char kernel[TEXT_SIZE];
    char message[TEXT_SIZE];
};

struct reply {
    int status; /* what the operation's main call returned */
    int64_t seen;
    struct sighting outcome;
};

struct trace {
    struct reply replies[MAX_OPS];
    struct record records[MAX_SCRIPTS];
};
