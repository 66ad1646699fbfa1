/*
 * The writing end of the session's ring. To send a record, call ring_reserve(), write it at
 * ring_record() and call ring_publish(), without unlocking in between. A reservation commits to
 * nothing, so a caller may still give up after it.
 */
#pragma once

#include "client/lib/state/connection.h"

enum {
    CACHE_LINE = 64,
    PREFETCH_AHEAD = 4 * CACHE_LINE,
};

/*
 * The slow path of ring_try_reserve(). It reads the daemon's position again, and pads to the start
 * of the ring if the record does not fit before its end.
 */
bool ring_find_room(phl_connection *connection, size_t size);

/* The slow path of ring_reserve(). It waits for the daemon until the record fits. */
int ring_make_room(phl_connection *connection, size_t size);

/* Tells the daemon to read the ring. If that fails, the connection is lost. */
void ring_doorbell(phl_connection *connection);

/*
 * Rings the doorbell if the ring has records that the daemon has neither read nor been told of.
 * This matters when all workers are busy, since they then do not poll the ring.
 */
void ring_doorbell_if_needed(phl_connection *connection);

/*
 * Applies the events that have arrived, for calls that never sleep. With rings those only show
 * whether the daemon is still there, so it then looks at most ten times a second.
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

/*
 * Makes room for a record of `size` bytes, a multiple of 8 up to RING_RECORD_MAX. If the ring is
 * full it waits, and may unlock. Returns 0 or a negative errno.
 */
static inline int ring_reserve(phl_connection *connection, size_t size)
{
    return ring_is_ready(connection, size) ? 0 : ring_make_room(connection, size);
}

/* Like ring_reserve(), but never unlocks. Returns false where that would wait or fail. */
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

/* Makes the record visible to the daemon, and rings the doorbell if no worker polls the ring. */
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
