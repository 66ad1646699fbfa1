/* Passing a core back and forth between a worker and the host's thread for it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum side {
    SIDE_WORKER,
    SIDE_HOST,
};

void turn_pass(_Atomic uint32_t *turn, enum side to);

struct turn_wait {
    enum side side;
    bool brief;              /* the turn is expected back within microseconds */
    uint64_t deadline;       /* or 0 */
    const atomic_bool *gone; /* or NULL. Whoever sets it passes the turn to this side afterwards. */
};

/* False if the deadline came first, or the other side has gone. */
bool turn_await(_Atomic uint32_t *turn, const struct turn_wait *wait);

/* For any futex in shared memory. The wait may return early. */
void shared_futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t deadline);
void shared_futex_wake(_Atomic uint32_t *word);
