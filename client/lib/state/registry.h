/*
 * The process's connections, each in a seat that its handles name, and the way into one.
 *
 * A seat and its lock last as long as the process, so a stale handle is safe to look up while its
 * seat changes hands. After a fork the child leaves alone all seats that the parent ever used.
 */
#pragma once

#include "client/lib/state/connection.h"

enum {
    SEATS = 1 << (64 - HANDLE_SEAT_SHIFT)
};

struct seat {
    alignas(64) pthread_mutex_t lock;
    phl_connection *connection; /* changed under both this lock and the registry's */
    uint32_t generation;        /* where the next connection's handles begin */
};

struct registry {
    struct seat seats[SEATS]; /* the first is never used, so that no handle is 0 */
    _Atomic uint32_t used;    /* the last seat that ever had a connection */
    uint32_t inherited;       /* the last seat that was used before the latest fork */
};

extern __attribute__((visibility("hidden"))) struct registry registry;

/* Both are called without the lock. Adding gives the connection its lock. */
int registry_add(phl_connection *connection);
void registry_remove(phl_connection *connection);

#define FAIL_FORKED()                                                                              \
    FAIL(-ECHILD, "the connection was made before a fork: the child must make its own")

static inline bool connection_inherited(const phl_connection *connection)
{
    return connection->handles.seat <= registry.inherited;
}

static inline void connection_leave(phl_connection **entered)
{
    if (*entered)
        pthread_mutex_unlock((*entered)->lock);
    *entered = NULL;
}

/* Declares a pointer, NULL at first, whose connection is unlocked at the end of the scope. */
#define ENTERED __attribute__((cleanup(connection_leave)))

/* Locks the connection and sets *entered. */
static inline int connection_enter(phl_connection *connection, phl_connection **entered)
{
    if (!connection)
        return FAIL_NULL("the connection");
    if (connection_inherited(connection))
        return FAIL_FORKED();
    pthread_mutex_lock(connection->lock);
    *entered = connection;
    return 0;
}

/* The same for the connection of a handle, which it checks. A failure may set *entered too. */
static inline int connection_enter_by(uint64_t bits, enum handle_kind kind,
                                      phl_connection **entered)
{
    uint32_t index = bits >> HANDLE_SEAT_SHIFT;
    struct seat *seat = &registry.seats[index];
    if (index > 0 && index <= atomic_load_explicit(&registry.used, memory_order_relaxed)) {
        if (index <= registry.inherited)
            return FAIL_FORKED();
        pthread_mutex_lock(&seat->lock);
        *entered = seat->connection;
        if (*entered)
            return handle_check(&(*entered)->handles, bits, kind);
        pthread_mutex_unlock(&seat->lock);
    }
    handle_say_stale(NULL, bits, kind);
    return -ESTALE;
}
