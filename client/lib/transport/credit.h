/*
 * Sends the ring records that make values and outcomes. They get no Reply, so the library sends one
 * only if it knows that the request cannot fail: the daemon has granted credit for it, and has a
 * slot for each new handle. Otherwise the request goes by socket, which also asks for more credit.
 */
#pragma once

#include "client/lib/transport/ring.h"

/* Whether the daemon's table of handles already has the slot of this handle. */
static inline bool credit_covers_handle(const phl_connection *connection, uint64_t bits)
{
    return connection->shared &&
           handle_slot(bits) <
               atomic_load_explicit(&connection->shared->handle_slots, memory_order_relaxed);
}

/*
 * Spends credit on a record that makes the handle `bits`, and reserves room for it in the ring.
 * Returns where the record goes, and the caller must then write and publish it. Returns NULL if
 * credit or room is lacking. It never unlocks.
 */
static inline void *credit_spend(phl_connection *connection, uint64_t bits, size_t size,
                                 struct credit_amount cost)
{
    if (!credit_covers_handle(connection, bits))
        return NULL;
    _Atomic uint64_t *credit = &connection->shared->credit;
    uint64_t left = atomic_load_explicit(credit, memory_order_relaxed);
    do {
        if (!credit_covers(credit_unpack(left), cost) || !ring_try_reserve(connection, size))
            return NULL;
    } while (!atomic_compare_exchange_weak(credit, &left, left - credit_pack(cost)));
    return ring_record(connection);
}

/* Sends a record of a fixed size that costs one unit. False if the request must go by socket. */
static inline bool credit_send(phl_connection *connection, uint64_t bits,
                               const struct record_header *record)
{
    void *place = credit_spend(connection, bits, record->size, CREDIT_ONE_UNIT);
    if (place) {
        memcpy(place, record, record->size);
        ring_publish(connection, record->size);
    }
    return place;
}
