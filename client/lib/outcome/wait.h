/* Waiting for an outcome or a buffer, and learning how it ended. The first two may unlock. */
#pragma once

#include "client/lib/state/connection.h"

/* Returns the state, or -ESTALE if another thread frees the handle. Otherwise it is still live. */
int wait_for(phl_connection *connection, uint64_t bits, enum handle_kind kind, int64_t timeout);

/* Returns the code of a handle that failed or was canceled, and leaves its sentence. */
int wait_failure(phl_connection *connection, uint64_t bits);

/*
 * The program has looked at an outcome's error or cancel. The daemon hears so at once, since the
 * program may exit without another call. This keeps the lock.
 */
void wait_mark_seen(phl_connection *connection, struct handle *handle);

/* Asks for a Settled event. It may not come if the state is final by now, so look afterwards. */
static inline void wait_arm(phl_connection *connection, uint64_t bits)
{
    if (connection->shared)
        atomic_store(&connection_slot(connection, bits)->armed, bits);
}
