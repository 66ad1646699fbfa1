/* The daemon's sessions, as `sessions` and `top` show them. */
#pragma once

#include <phalanstery/inspect.h>

#include <glib.h>
#include <jansson.h>
#include <libsmartcols.h>

/*
 * Fetches an array of phl_session_info, which the caller frees even after a failure. Returns 0 or a
 * negative errno.
 */
int sessions_fetch(phl_connection *connection, GArray **sessions);

json_t *sessions_json(const GArray *sessions);

/* Makes a table of the first `most` sessions, which the caller frees. */
struct libscols_table *sessions_table(const GArray *sessions, size_t most);
