/*
 * Buffers, through which a client reads and writes a value's bytes in the store. Functions that
 * return an int return 0 or a negative errno.
 */
#pragma once

#include "client/lib/state/connection.h"
#include "proto/shared_map.h"

/* Maps the store read-only or writable, unless it is already mapped that way. */
int store_map(phl_connection *connection, bool writable);

/* Returns the address of a view's data, or NULL if it has none. The store must be mapped. */
static inline unsigned char *store_at(const phl_connection *connection, bool writable,
                                      uint64_t offset)
{
    unsigned char *store = connection->store_views[writable];
    /* Empty contents have the offset 0, but the first page of the mapping is not accessible. */
    return offset == VIEW_NO_DATA ? NULL : store + (offset ? offset : PAGE_MOST);
}

/*
 * Maps the store, and enrolls a new buffer in the value's queue. `outcome` gets a handle for the
 * grant, unless it is NULL. May unlock.
 */
int buffer_acquire(phl_connection *connection, phl_value value, uint32_t mode, uint64_t *buffer,
                   phl_outcome *outcome);

/* Waits for the grant and stores the buffer's view. Fails as phl_buffer_map() does. May unlock. */
int buffer_await(phl_connection *connection, uint64_t buffer, int64_t timeout,
                 struct buffer_view *view);

/* Resizes a buffer that has been granted, and stores its new view. May unlock. */
int buffer_resize(phl_connection *connection, uint64_t buffer, size_t size,
                  struct buffer_view *view);

/* Releases a buffer. `failure` is NULL, or the error with which its writer failed. May unlock. */
int buffer_release(phl_connection *connection, uint64_t buffer, Phlwire__Error *failure);
