/*
 * The sums are in a hash table, by thread. A thread claims a slot once and is then its only writer.
 * Thread-local storage would cost a plugin more than it costs a program.
 */
#include "tests/bench/tally.h"

#include "tests/bench/arithmetic.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    SLOTS = 4096,
};

static struct slot {
    alignas(64) atomic_uintptr_t thread;
    _Atomic uint64_t sum;
} slots[SLOTS];

static struct slot *own_slot(void)
{
    uintptr_t self = (uintptr_t)pthread_self();
    uint64_t first = scramble(self);
    for (unsigned i = 0; i < SLOTS; i++) {
        struct slot *slot = &slots[(first + i) % SLOTS];
        uintptr_t owner = atomic_load_explicit(&slot->thread, memory_order_relaxed);
        if (owner == self ||
            (!owner && atomic_compare_exchange_strong(&slot->thread, &owner, self)))
            return slot;
    }
    abort(); /* there are more threads than slots */
}

void tally_add(uint64_t number)
{
    struct slot *slot = own_slot();
    uint64_t sum = atomic_load_explicit(&slot->sum, memory_order_relaxed);
    atomic_store_explicit(&slot->sum, sum + scramble(number), memory_order_relaxed);
}

uint64_t tally_total(void)
{
    uint64_t total = 0;
    for (unsigned i = 0; i < SLOTS; i++)
        total += atomic_load_explicit(&slots[i].sum, memory_order_relaxed);
    return total;
}
