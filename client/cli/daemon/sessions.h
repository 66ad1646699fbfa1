/* The daemon's sessions, as `sessions` and `top` show them. */
#pragma once

#include <phalanstery/inspect.h>

#include <glib.h>
#include <jansson.h>
#include <libsmartcols.h>

/* Makes an array of phl_session_info either way. Returns 0 or a negative errno. */
int sessions_fetch(phl_connection *connection, GArray **sessions);

json_t *sessions_json(const GArray *sessions);

/* A table of the first `most`. */
struct libscols_table *sessions_table(const GArray *sessions, size_t most);
