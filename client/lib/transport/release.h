/* Frees handles, both in the library and in the daemon. */
#pragma once

#include "client/lib/state/connection.h"

/*
 * Frees the handle, and may unlock. `failure` is NULL, or the error with which the writer of a
 * buffer failed. On a lost connection it frees only the library's entry, and returns 0.
 */
int release_handle(phl_connection *connection, struct handle *handle, Phlwire__Error *failure);

/*
 * Locks the handle's connection, checks the handle and frees it. Accepts 0. Call it without the
 * lock.
 */
int release_bits(uint64_t bits, enum handle_kind kind);
