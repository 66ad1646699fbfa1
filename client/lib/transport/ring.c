#include "client/lib/transport/ring.h"

#include "client/lib/base/clock.h"
#include "client/lib/transport/event.h"
#include "client/lib/transport/request.h"

#define FULL_SPIN INT64_C(5000)
#define SOCKET_CHECK_INTERVAL PHL_MS(100)

/* Orders the daemon's reads of the records before the writes that replace them. */
static void read_head(phl_connection *connection)
{
    connection->head = atomic_load_explicit(&connection->shared->head, memory_order_acquire);
}

void ring_doorbell(phl_connection *connection)
{
    int error = request_send(connection, EMPTY_REQUEST(DOORBELL, doorbell));
    if (error < 0)
        connection_break(connection, "ringing the doorbell", error);
}

void ring_doorbell_if_needed(phl_connection *connection)
{
    if (!connection->shared || connection->lost || connection->announced == connection->tail)
        return;
    read_head(connection);
    if (connection->head != connection->tail)
        ring_doorbell(connection);
}

void ring_check_socket(phl_connection *connection)
{
    if (connection->shared) {
        int64_t now = clock_read(CLOCK_MONOTONIC_COARSE);
        if (now - connection->socket_checked_at < SOCKET_CHECK_INTERVAL)
            return;
        connection->socket_checked_at = now;
        ring_doorbell_if_needed(connection);
    }
    events_drain(connection);
}

static int wait_for_head(phl_connection *connection)
{
    uint64_t known = connection->head;
    spin_while(&connection->shared->head, known, FULL_SPIN);
    read_head(connection);
    if (connection->head != known)
        return 0;
    int error = request_call(connection, EMPTY_REQUEST(DOORBELL, doorbell), NULL);
    read_head(connection);
    return error;
}

bool ring_find_room(phl_connection *connection, size_t size)
{
    size_t to_end = ring_to_end(connection);
    size_t needed = size <= to_end ? size : to_end + size;
    if (!ring_has_room(connection, needed))
        read_head(connection);
    if (connection->lost || !ring_has_room(connection, needed))
        return false;
    if (size > to_end) {
        struct record_header *pad = ring_record(connection);
        *pad = (struct record_header){(uint32_t)to_end, RECORD_PAD};
        ring_publish(connection, to_end);
    }
    return !connection->lost;
}

int ring_make_room(phl_connection *connection, size_t size)
{
    while (!ring_find_room(connection, size)) {
        int error = connection_check(connection);
        if (error == 0)
            error = wait_for_head(connection);
        if (error < 0)
            return error;
    }
    return 0;
}
