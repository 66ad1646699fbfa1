/* A random graph of jobs on new cells, whose results must be those of a sequential run. */
#pragma once

#include "tests/faults/client.h"

enum {
    BATCH_CELLS = 4,
    BATCH_JOBS_MAX = 48,
};

struct batch {
    struct client *client;
    enum place place;
    bool doomed;           /* its client has killed its host */
    uint64_t shared_kills; /* when it began */
    size_t jobs;
    phl_outcome outcomes[BATCH_JOBS_MAX];
    uint64_t results[BATCH_JOBS_MAX];
    phl_value cells[BATCH_CELLS];
    uint64_t stamps[BATCH_CELLS];
};

void batch_submit(struct batch *batch, struct client *client, enum place place);

/* Waits, and frees the handles. A job may fail only if its own host was killed meanwhile. */
void batch_judge(const struct batch *batch);

/* Both. */
void batch_check(struct client *client, enum place place);
