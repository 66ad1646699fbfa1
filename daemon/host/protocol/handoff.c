/*
 * Two threads on one core alternate fastest if both stay runnable and yield. But a yield also gives
 * a whole time slice to any third thread there. So after a yield that took long, the thread does
 * not yield for many times as long, and sleeps instead.
 */
#include "daemon/host/protocol/handoff.h"

#include "daemon/base/clock.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    YIELDING_NS = 30000,
    SLOW_YIELD_NS = 300000,
    BACKOFF_FACTOR = 32,
    BACKOFF_MAX_NS = 200000000,
};

static _Thread_local uint64_t no_yield_until;

void shared_futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t deadline)
{
    struct timespec until = timespec_of(deadline);
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET, value, deadline ? &until : NULL, NULL,
            FUTEX_BITSET_MATCH_ANY);
}

void shared_futex_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, 2);
}

uint32_t handoff_pass(struct handoff *handoff, uint32_t from, uint32_t to, enum side side)
{
    /* Sequentially consistent: this sees the sleeper, or the sleeper sees the new word. */
    if (atomic_compare_exchange_strong(&handoff->word, &from, to) &&
        atomic_load(&handoff->sleeps[side]))
        shared_futex_wake(&handoff->word);
    return from;
}

static void yield_a_while(struct handoff *handoff, uint32_t value)
{
    uint64_t start = now_ns();
    uint64_t took = 0;
    if (start < no_yield_until)
        return;
    while (took < YIELDING_NS && atomic_load(&handoff->word) == value) {
        sched_yield();
        took = now_ns() - start;
    }
    if (took > SLOW_YIELD_NS) {
        uint64_t backoff = took * BACKOFF_FACTOR;
        no_yield_until = start + took + (backoff < BACKOFF_MAX_NS ? backoff : BACKOFF_MAX_NS);
    }
}

bool handoff_yield(struct handoff *handoff, uint32_t value)
{
    yield_a_while(handoff, value);
    return atomic_load(&handoff->word) != value;
}

bool handoff_sleep(struct handoff *handoff, uint32_t value, enum side side, uint64_t deadline)
{
    atomic_store(&handoff->sleeps[side], true);
    if (atomic_load(&handoff->word) == value)
        shared_futex_wait(&handoff->word, value, deadline);
    atomic_store_explicit(&handoff->sleeps[side], false, memory_order_relaxed);
    return atomic_load(&handoff->word) != value;
}

uint32_t handoff_await(struct handoff *handoff, uint32_t value, enum side side, bool brief,
                       const _Atomic uint64_t *deadline)
{
    if (brief)
        yield_a_while(handoff, value);
    uint32_t word;
    while ((word = atomic_load(&handoff->word)) == value) {
        uint64_t until = deadline ? atomic_load(deadline) : 0;
        if (deadline && now_ns() >= until)
            break;
        handoff_sleep(handoff, value, side, until);
    }
    return word;
}
