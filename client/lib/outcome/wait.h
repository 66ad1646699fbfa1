/*
 * Waits for an outcome or a buffer, and finds out how it ended. A wait first spins on the outcome's
 * slot, and then arms the slot and sleeps until the daemon sends a Settled event.
 */
#pragma once

#include "client/lib/state/connection.h"

/*
 * Waits until the handle is final or the time is up, and returns its state. May unlock. Returns
 * -ESTALE if another thread frees the handle meanwhile; after any other result it is still live.
 * While the handle is pending, it may also fail as events_sleep() does.
 */
int wait_for(phl_connection *connection, uint64_t bits, enum handle_kind kind, int64_t timeout);

/*
 * Asks the daemon why a handle failed or was canceled, sets the last error to that and returns its
 * code. May unlock.
 */
int wait_failure(phl_connection *connection, uint64_t bits);

/*
 * Tells the daemon that the program has seen an outcome's error or cancel. It does so at once,
 * since the program may exit without another call. It never unlocks.
 */
void wait_mark_seen(phl_connection *connection, struct handle *handle);

/*
 * Asks for a Settled event. None may come if the handle is already final, so check its state
 * afterwards.
 */
static inline void wait_arm(phl_connection *connection, uint64_t bits)
{
    if (connection->shared)
        atomic_store(&connection_slot(connection, bits)->armed, bits);
}
