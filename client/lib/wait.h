/* Waiting for an outcome or a buffer, and learning how it ended. Both functions may unlock. */
#pragma once

#include "client/lib/connection.h"

/* Returns the state, or -ESTALE if another thread frees the handle. Otherwise it is still live. */
int wait_for(phl_connection *connection, uint64_t bits, enum handle_kind kind, int64_t timeout);

/* Returns the code of a handle that failed or was canceled, and leaves its sentence. */
int wait_failure(phl_connection *connection, uint64_t bits);

/* Asks for a Settled event. It may not come if the state is final by now, so look afterwards. */
static inline void wait_arm(phl_connection *connection, uint64_t bits)
{
    if (connection->shared)
        atomic_store(&connection_slot(connection, bits)->armed, bits);
}
