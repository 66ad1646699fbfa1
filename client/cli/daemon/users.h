/* The memory of the users whom the caller may see, as `status` and `metrics` show it. */
#pragma once

#include <phalanstery/inspect.h>

#include <glib.h>
#include <jansson.h>
#include <libsmartcols.h>

/* Makes an array of phl_user_info either way. Returns 0 or a negative errno. */
int users_fetch(phl_connection *connection, GArray **users);

json_t *users_json(const GArray *users);

/* Adds a line for each to a table of facts. */
void users_add_properties(struct libscols_table *table, const GArray *users);
