/*
 * The writing end of the ring. Reserving changes nothing, so a caller may still give up after it,
 * and must not unlock between reserving and publishing.
 */
#pragma once

#include "client/lib/state/connection.h"

enum {
    CACHE_LINE = 64,
    PREFETCH_AHEAD = 4 * CACHE_LINE,
};

/* Whether a record of that size fits now. It pads to the start of the ring if that helps. */
bool ring_find_room(phl_connection *connection, size_t size);

/* The same, but it waits for the daemon until the record fits. */
int ring_make_room(phl_connection *connection, size_t size);

/* Tells the daemon to admit the ring. A failure shows as the connection's loss. */
void ring_doorbell(phl_connection *connection);

/* The same unless it has, or has been told to. Workers that are all busy do not poll. */
void ring_doorbell_if_needed(phl_connection *connection);

/*
 * For calls that never sleep: learns what the socket has to tell. With rings that is only whether
 * the daemon is still there, so it makes a system call at most ten times a second.
 */
void ring_check_socket(phl_connection *connection);

static inline bool ring_has_room(const phl_connection *connection, size_t size)
{
    return connection->tail + size - connection->head <= RING_BYTES;
}

static inline size_t ring_to_end(const phl_connection *connection)
{
    return RING_BYTES - connection->tail % RING_BYTES;
}

static inline bool ring_is_ready(const phl_connection *connection, size_t size)
{
    return !connection->lost && size <= ring_to_end(connection) && ring_has_room(connection, size);
}

/* May unlock. `size` is a multiple of 8, up to RING_RECORD_MAX. */
static inline int ring_reserve(phl_connection *connection, size_t size)
{
    return ring_is_ready(connection, size) ? 0 : ring_make_room(connection, size);
}

/* The same, but it keeps the lock, and returns false where that would wait or fail. */
static inline bool ring_try_reserve(phl_connection *connection, size_t size)
{
    return ring_is_ready(connection, size) || ring_find_room(connection, size);
}

/* Where the reserved record goes. */
static inline void *ring_record(const phl_connection *connection)
{
    return connection->shared->ring + connection->tail % RING_BYTES;
}

static inline void prefetch_for_write(const unsigned char *line)
{
#ifdef __x86_64__
    /* The builtin gives a prefetch for reading unless the compiler is told of the extension. */
    __asm__("prefetchw %0" : : "m"(*line));
#else
    __builtin_prefetch(line, 1);
#endif
}

static inline void ring_publish(phl_connection *connection, size_t size)
{
    struct session_memory *shared = connection->shared;
    uint64_t start = connection->tail;
    connection->tail += size;
    /* Publishes the record, and is ordered before the load of `polled`. */
    atomic_store(&shared->tail, connection->tail);
    /* The daemon read these lines last, and the next store of the tail would wait for them. */
    for (size_t done = 0; done < size; done += CACHE_LINE)
        prefetch_for_write(shared->ring + (start + PREFETCH_AHEAD + done) % RING_BYTES);
    if (!atomic_load(&shared->polled) && !atomic_exchange(&shared->polled, 1))
        ring_doorbell(connection);
}
