/*
 * The table of the process's connections, and the functions that lock one. A handle contains the
 * index of its connection's entry, so calls that take only a handle find the connection here.
 *
 * An entry and its lock last as long as the process, so it is safe to look up a stale handle while
 * another connection takes over its entry. After a fork, the child never touches an entry that the
 * parent has used.
 */
#pragma once

#include "client/lib/state/connection.h"

enum {
    REGISTRY_SIZE = 1 << (64 - HANDLE_CONNECTION_SHIFT)
};

struct registry_entry {
    alignas(64) pthread_mutex_t lock;
    phl_connection *connection; /* changed under both this lock and the registry's */
    uint32_t generation;        /* where the next connection's handles begin */
};

struct registry {
    struct registry_entry
        entries[REGISTRY_SIZE]; /* the first is never used, so that no handle is 0 */
    _Atomic uint32_t used;      /* the highest index that ever had a connection */
    uint32_t inherited;         /* the highest that was used before the latest fork */
};

extern __attribute__((visibility("hidden"))) struct registry registry;

/*
 * Gives the connection an entry and that entry's lock. Call it without the lock. Returns 0 or a
 * negative errno.
 */
int registry_add(phl_connection *connection);

/* Frees the connection's entry for reuse. Call it without the lock. */
void registry_remove(phl_connection *connection);

#define FAIL_FORKED()                                                                              \
    FAIL(-ECHILD, "the connection was made before a fork: the child must make its own")

/* Whether the connection was made by a parent process, before a fork. */
static inline bool connection_inherited(const phl_connection *connection)
{
    return connection->handles.registry_index <= registry.inherited;
}

/* Unlocks *locked, unless it is NULL, and sets it to NULL. */
static inline void connection_unlock(phl_connection **locked)
{
    if (*locked)
        pthread_mutex_unlock((*locked)->lock);
    *locked = NULL;
}

/*
 * Declares a pointer, which must start as NULL, whose connection is unlocked at the end of the
 * scope.
 */
#define AUTO_UNLOCK __attribute__((cleanup(connection_unlock)))

/* Locks the connection and sets *locked. Fails for NULL and for an inherited connection. */
static inline int connection_lock(phl_connection *connection, phl_connection **locked)
{
    if (!connection)
        return FAIL_NULL("the connection");
    if (connection_inherited(connection))
        return FAIL_FORKED();
    pthread_mutex_lock(connection->lock);
    *locked = connection;
    return 0;
}

/*
 * Locks the connection that a handle belongs to, sets *locked and checks the handle. If the handle
 * is stale it returns -ESTALE, and the connection may be locked all the same.
 */
static inline int connection_lock_by_handle(uint64_t bits, enum handle_kind kind,
                                            phl_connection **locked)
{
    uint32_t index = bits >> HANDLE_CONNECTION_SHIFT;
    struct registry_entry *entry = &registry.entries[index];
    if (index > 0 && index <= atomic_load_explicit(&registry.used, memory_order_relaxed)) {
        if (index <= registry.inherited)
            return FAIL_FORKED();
        pthread_mutex_lock(&entry->lock);
        *locked = entry->connection;
        if (*locked)
            return handle_check(&(*locked)->handles, bits, kind);
        pthread_mutex_unlock(&entry->lock);
    }
    handle_set_stale_error(NULL, bits, kind);
    return -ESTALE;
}
