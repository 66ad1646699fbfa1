/*
 * The word holds the side whose turn it is, and a bit for the other side being asleep.
 *
 * Two threads on one core change places fastest if both stay runnable and yield. But a yield also
 * gives a whole time slice to any third thread there, so one that took long is followed by a spell
 * of plain sleeping, which is many times as long.
 */
#include "daemon/host/turn.h"

#include "daemon/core/clock.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ASLEEP = 2,
    YIELDING_NS = 30000,
    SLOW_YIELD_NS = 300000,
    SPELL_FACTOR = 32,
    LONGEST_SPELL_NS = 200000000,
    DOUBT_NS = 250000000,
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
    syscall(SYS_futex, word, FUTEX_WAKE, 1);
}

void turn_pass(_Atomic uint32_t *turn, enum side to)
{
    if (atomic_exchange(turn, to) & ASLEEP)
        shared_futex_wake(turn);
}

static bool is_for(uint32_t word, enum side side)
{
    return (word & 1) == side;
}

static void yield_a_while(_Atomic uint32_t *turn, enum side side)
{
    uint64_t start = now_ns();
    uint64_t took = 0;
    if (start < no_yield_until)
        return;
    while (took < YIELDING_NS && !is_for(atomic_load(turn), side)) {
        sched_yield();
        took = now_ns() - start;
    }
    if (took > SLOW_YIELD_NS) {
        uint64_t spell = took * SPELL_FACTOR;
        no_yield_until = start + took + (spell < LONGEST_SPELL_NS ? spell : LONGEST_SPELL_NS);
    }
}

/* A stray write in the host can clear the bit of either sleeper, who would then never be woken. */
static void sleep_in_doubt(_Atomic uint32_t *turn, uint32_t word)
{
    uint64_t until = now_ns() + DOUBT_NS;
    shared_futex_wait(turn, word, until);
    if (now_ns() >= until)
        shared_futex_wake(turn);
}

bool turn_await(_Atomic uint32_t *turn, const struct turn_wait *wait)
{
    if (wait->brief)
        yield_a_while(turn, wait->side);
    for (;;) {
        uint32_t word = atomic_load(turn);
        bool has_turn = is_for(word, wait->side);
        if (!has_turn && !atomic_compare_exchange_strong(turn, &word, word | ASLEEP))
            continue;
        /* After the word is marked: this sees the flag, or the pass that follows it wakes this. */
        if (wait->gone && atomic_load(wait->gone))
            return false;
        if (has_turn)
            return true;
        if (wait->deadline && now_ns() >= wait->deadline)
            return false;
        if (wait->side == SIDE_WORKER && !wait->deadline)
            sleep_in_doubt(turn, word | ASLEEP);
        else
            shared_futex_wait(turn, word | ASLEEP, wait->deadline);
    }
}
