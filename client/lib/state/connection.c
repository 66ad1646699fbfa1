#include "client/lib/state/connection.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

void connection_lose(phl_connection *connection, const char *format, ...)
{
    if (connection->lost)
        return;
    connection->lost = true;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(connection->lost_reason, sizeof connection->lost_reason, format, values);
    va_end(values);

    /*
     * A daemon that is still alive may write to the slots, so the failure is marked in the handles.
     */
    for (uint32_t slot = 0; slot < connection->handles.used; slot++) {
        struct handle *handle = &connection->handles.entries[slot];
        bool settles =
            handle->kind == KIND_OUTCOME || handle->kind == KIND_BUFFER || handle->callbacks;
        if (settles && connection_state_of(connection, handle) == PHL_PENDING)
            handle->flags |= HANDLE_LOST;
        connection_settle(connection, handle);
    }
    shutdown(connection->socket, SHUT_RDWR);
    sleepers_wake_all(&connection->sleepers, &connection->sleepers.all);
}

void connection_break(phl_connection *connection, const char *doing, int code)
{
    char words[128];
    if (code == -ECONNRESET || code == -EPIPE)
        connection_lose(connection, "the daemon at %s is gone: it closed the connection",
                        connection->path);
    else
        connection_lose(connection, "the session with the daemon at %s ended while %s: %s",
                        connection->path, doing, strerror_r(-code, words, sizeof words));
}
