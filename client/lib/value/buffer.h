/* A client's own turns at a value. */
#pragma once

#include "client/lib/state/connection.h"
#include "proto/shared_map.h"

/* Maps the store that way unless it is mapped already. */
int store_map(phl_connection *connection, bool writable);

/* Where a view lies in a store that is mapped that way, or NULL if it has no data. */
static inline unsigned char *store_at(const phl_connection *connection, bool writable,
                                      uint64_t offset)
{
    unsigned char *store = connection->store_views[writable];
    /* Empty contents lie at 0, in the page that the mapping has given up. */
    return offset == VIEW_NO_DATA ? NULL : store + (offset ? offset : PAGE_MOST);
}

/* These may all unlock. */

/* Maps the store and enrolls. `outcome` may be NULL. */
int buffer_acquire(phl_connection *connection, phl_value value, uint32_t mode, uint64_t *buffer,
                   phl_outcome *outcome);

/* Waits for the grant, and fails as phl_buffer_map() does. */
int buffer_await(phl_connection *connection, uint64_t buffer, int64_t timeout,
                 struct buffer_view *view);

/* Resizes a buffer that has been granted. */
int buffer_resize(phl_connection *connection, uint64_t buffer, size_t size,
                  struct buffer_view *view);

/* With a `failure`, releases as a writer that failed. */
int buffer_release(phl_connection *connection, uint64_t buffer, Phlwire__Error *failure);
