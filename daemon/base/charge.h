/*
 * Counting against a user's limits. A *meter* holds the amount in use, and a *charge* is one
 * object's share of it, stored in that object. Releasing a charge refunds exactly what was charged,
 * so nobody works out an amount twice.
 *
 * Any thread may use a meter. One thread at a time may use a charge.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/base/invariant.h"

/* All zeros is an empty meter. */
struct meter {
    atomic_size_t used;
    void (*changed)(struct meter *meter); /* called after each change of `used`; may be NULL */
};

/* All zeros is no charge. */
struct charge {
    struct meter *meter;
    size_t amount;
};

static inline size_t meter_read(const struct meter *meter)
{
    return atomic_load_explicit(&meter->used, memory_order_relaxed);
}

/* Asserts that every charge on the meter has been released. */
static inline void meter_deinit(const struct meter *meter)
{
    assert(meter_read(meter) == 0);
}

/* Changes the amount of a charge that has a meter, whatever the limit. */
static inline void charge_set(struct charge *charge, size_t amount)
{
    struct meter *meter = charge->meter;
    debug_assert(meter_read(meter) >= charge->amount);
    atomic_fetch_add_explicit(&meter->used, amount - charge->amount, memory_order_relaxed);
    charge->amount = amount;
    if (meter->changed)
        meter->changed(meter);
}

/* Makes a charge, whatever the limit. */
static inline void charge_init(struct charge *charge, struct meter *meter, size_t amount)
{
    *charge = (struct charge){meter, 0};
    charge_set(charge, amount);
}

/* Moves a part of a charge into a new one. The meter does not change. */
static inline struct charge charge_split(struct charge *charge, size_t amount)
{
    debug_assert(amount <= charge->amount);
    charge->amount -= amount;
    return (struct charge){charge->meter, amount};
}

/* Refunds the charge and clears it, so a second call does nothing. */
static inline void charge_release(struct charge *charge)
{
    if (charge->amount > 0)
        charge_set(charge, 0);
    charge->meter = NULL;
}
