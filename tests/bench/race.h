/* Times processes that each do the same work at the same time. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MAX_CLIENTS = 1024,
};

/*
 * Each process calls the functions in turn, with its own copy of the context. A workload that hands
 * no result to its client has the checksum 0. Its digest, which is not timed, sums up what the jobs
 * did instead.
 */
struct race {
    unsigned clients;
    uint64_t jobs; /* of one client */
    void (*prepare)(void *context);
    uint64_t (*run)(void *context);    /* is timed, and returns the checksum */
    uint64_t (*digest)(void *context); /* may be NULL */
    void (*leave)(void *context);
    void *context;
};

/*
 * Prints a line with the digest, if there is one, and then a line with the time for each job and
 * the checksum. All the clients must agree on both.
 */
void race_run(const struct race *race);

#ifdef __cplusplus
}
#endif
#endif
