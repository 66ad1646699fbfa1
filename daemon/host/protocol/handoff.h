/*
 * Hands a core between a worker of the daemon and a thread of a host. One word in shared memory
 * says which of them runs. These are its changes, and who makes each:
 *
 *   IDLE -> LENT     the worker, which then waits
 *   LENT -> CALLING  the thread, to have its messages served now; the worker changes it back
 *   LENT -> ALONE    the worker, which has waited long enough and goes on; also from CALLING
 *   LENT -> IDLE     the thread, between two steps
 *   ALONE -> IDLE    the thread, between two steps; it then rings the doorbell
 *
 * A thread without a core stops after every few milliseconds of computing, until a worker gives it
 * a *permit* to go on. The permit is a second hand-off:
 *
 *   ALONE -> IDLE    the thread as it stops; it then rings the doorbell
 *   IDLE -> LENT     a worker, which then leaves its core idle
 *   ALONE -> LENT    a worker, which leaves its core idle for the rest of a time slice
 *   LENT -> IDLE     the thread as it stops
 *   LENT -> ALONE    the worker as it goes on, or the thread when it has finished
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The values are far from what a stray write tends to leave. */
enum {
    HANDOFF_IDLE = 0x3c96e100,
    HANDOFF_LENT,
    HANDOFF_CALLING,
    HANDOFF_ALONE,
};

enum side {
    SIDE_WORKER,
    SIDE_HOST,
};

struct handoff {
    _Atomic uint32_t word;
    _Atomic uint32_t sleeps[2]; /* whether each side sleeps on the word */
};

/* If the word is `from`, changes it to `to` and wakes `side`. Returns what the word was. */
uint32_t handoff_pass(struct handoff *handoff, uint32_t from, uint32_t to, enum side side);

/*
 * Waits while the word is `value`, and returns the word. `side` is the caller's. With `brief` it
 * yields first, for a change that is expected within microseconds. It waits at most until
 * *deadline, unless that is NULL. A thread that lowers the deadline wakes the word, but that
 * wake-up may be missed.
 */
uint32_t handoff_await(struct handoff *handoff, uint32_t value, enum side side, bool brief,
                       const _Atomic uint64_t *deadline);

/*
 * The two phases of handoff_await(). Each returns whether the word has changed, and may return
 * before it has.
 */
bool handoff_yield(struct handoff *handoff, uint32_t value);
bool handoff_sleep(struct handoff *handoff, uint32_t value, enum side side, uint64_t deadline);

/* For any futex in shared memory. The wait may return early. A `deadline` of 0 means none. */
void shared_futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t deadline);
void shared_futex_wake(_Atomic uint32_t *word);
