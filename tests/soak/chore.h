/* A chore uses one feature, checks what comes of it, and frees its handles. */
#pragma once

#include "tests/faults/client.h"

typedef void chore(struct client *client);

chore chore_graphs, chore_children, chore_cancels, chore_failures, chore_timeouts, chore_timers,
    chore_detached, chore_blocking;
chore chore_names, chore_partitions, chore_loops, chore_files;
chore chore_plugins, chore_traces, chore_listings, chore_executors;

enum {
    CHORES = 16,
    CHORES_OF_VISITORS = CHORES - 1, /* one that is killed would leave its executor behind */
};

extern const struct named_chore {
    const char *name;
    chore *run;
} chores[CHORES];

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0 : die("%s: %s is false (%s)", __func__, #condition, phl_last_error()))

/* Loads the plugin "soak". */
void load(struct client *client, uint32_t flags);

/* Submits `spec` with the kernel that has that name now. */
phl_outcome start(struct client *client, const char *kernel, const phl_job_spec *spec);
#define START(client, kernel, ...) start(client, kernel, PHL_JOB({0}, __VA_ARGS__))
#define NUMBER(number) PHL_ARGS_AT(&(uint64_t){number}, sizeof(uint64_t))

/* Both wait, and free the handle. The code of an outcome that is done is 0. */
void expect_code(phl_outcome outcome, int code);
void expect_number(phl_outcome outcome, uint64_t number);
