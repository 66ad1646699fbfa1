/* The clients: two residents that stay for the whole run, and visitors that come in waves. */
#pragma once

#include "tests/soak/chore.h"

enum {
    RESIDENTS = 2, /* one for each transport, both in the first process */
    VISITORS = 3,
};

/* It lies in memory that all the processes share. */
struct crowd {
    const char *socket;
    struct client residents[RESIDENTS];
    uint64_t waves;
    struct board board;
    _Atomic uint64_t done[CHORES];
    _Atomic(const char *) doing[VISITORS + 1]; /* the last is the first process */
};

/* Connects the residents, and loads their plugins and the kept ones. */
struct crowd *crowd_new(const char *socket, GRand *random);
void crowd_free(struct crowd *crowd);

/* Each resident does each chore, so that a short run leaves none out. */
void crowd_rehearse(struct crowd *crowd);

/* All do a few chores at once. One visitor is then killed, and the others leave. */
void crowd_wave(struct crowd *crowd);

/* Between waves: drops the names that clients have left. */
void crowd_tidy(struct crowd *crowd);

void crowd_report(const struct crowd *crowd);
