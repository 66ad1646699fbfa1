/* The body of every job of a victim and its neighbour. */
#ifndef BENCH_BESIDE_WORK_H
#define BENCH_BESIDE_WORK_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum side {
    VICTIM,
    NEIGHBOUR,
};

struct work {
    uint64_t rounds; /* of arithmetic */
    enum side side;
    unsigned depth; /* of the tree below this job */
};

/* Does the rounds and counts them. Returns false, at once, when the case is over. */
bool work_do(const struct work *work);

/* Sleeps until the case is over. */
void work_sleep(void);

#ifdef __cplusplus
}
#endif
#endif
