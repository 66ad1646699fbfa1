/* Giving a handle back to the daemon. */
#pragma once

#include "client/lib/state/connection.h"

/*
 * Frees the handle at both ends, and may unlock. With a `failure`, it is a buffer whose writer
 * failed. On a connection that is lost, this end is all there is, and that is a success.
 */
int release_handle(phl_connection *connection, struct handle *handle, Phlwire__Error *failure);

/* Checks a handle and frees it, and accepts 0. It is called without the lock. */
int release_bits(uint64_t bits, enum handle_kind kind);
