/*
 * Passing a core between a worker and a host's thread.
 *
 *   IDLE    -> LENT     the worker, which then waits
 *   LENT    -> CALLING  the thread, to have its messages served now; the worker changes it back
 *   LENT    -> ALONE    the worker, which has waited long enough and goes on; also from CALLING
 *   LENT    -> IDLE     the thread, between two steps
 *   ALONE   -> IDLE     the same, and it rings the doorbell
 *
 * A thread that has no core stops every few milliseconds of computing, until a worker lets it go
 * on. That *permit* is a second word:
 *
 *   ALONE   -> IDLE     the thread as it stops, and it rings the doorbell
 *   IDLE    -> LENT     a worker, which then leaves its core idle
 *   ALONE   -> LENT     the same, for the rest of a time slice
 *   LENT    -> IDLE     the thread as it stops
 *   LENT    -> ALONE    the worker as it goes on, or the thread when it is through
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Far from what a stray write tends to leave. */
enum {
    TURN_IDLE = 0x3c96e100,
    TURN_LENT,
    TURN_CALLING,
    TURN_ALONE,
};

enum side {
    SIDE_WORKER,
    SIDE_HOST,
};

struct turn {
    _Atomic uint32_t word;
    _Atomic uint32_t sleeps[2]; /* by side */
};

/* Changes the word if it is `from`, and then wakes that side. Returns what it was. */
uint32_t turn_pass(struct turn *turn, uint32_t from, uint32_t to, enum side side);

/*
 * Waits while the word is `value`, at most until the deadline unless that is NULL, and returns the
 * word. `brief` expects it to change within microseconds. Whoever lowers the deadline meanwhile
 * wakes the word, and may be missed.
 */
uint32_t turn_await(struct turn *turn, uint32_t value, enum side side, bool brief,
                    const _Atomic uint64_t *deadline);

/* The two parts of that. Both return whether the word has changed, and may return before it has. */
bool turn_yield(struct turn *turn, uint32_t value);
bool turn_sleep(struct turn *turn, uint32_t value, enum side side, uint64_t deadline);

/* For any futex in shared memory. The wait may return early. */
void shared_futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t deadline);
void shared_futex_wake(_Atomic uint32_t *word);
