/*
 * Records that make values and outcomes. They get no Reply, so the library sends one only if it
 * knows that the request cannot fail: the daemon has given credit for it, and has a slot for each
 * new handle. Any other such request goes by socket, which also asks for credit.
 */
#pragma once

#include "client/lib/transport/ring.h"

/* Whether the daemon's table of handles reaches that far, so that it need not grow. */
static inline bool credit_covers_handle(const phl_connection *connection, uint64_t bits)
{
    return connection->shared &&
           handle_slot(bits) <
               atomic_load_explicit(&connection->shared->handle_slots, memory_order_relaxed);
}

/*
 * Pays for a record that makes that handle and returns where it goes, or returns NULL. It keeps the
 * lock. The caller must write and publish the record.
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
