/* Times processes that each do the same work at the same time. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include <stdint.h>

enum {
    MAX_CLIENTS = 1024,
};

/* Each process calls the three functions in turn, with its own copy of the context. */
struct race {
    unsigned clients;
    uint64_t jobs; /* of one client */
    void (*prepare)(void *context);
    uint64_t (*run)(void *context); /* is timed, and returns the checksum */
    void (*leave)(void *context);
    void *context;
};

/* Prints the time for each job, and the checksum on which all the clients agree. */
void race_run(const struct race *race);

#endif
