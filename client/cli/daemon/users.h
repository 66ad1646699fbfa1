/* The memory of the users whom the caller may see, as `status` and `metrics` show it. */
#pragma once

#include <phalanstery/inspect.h>

#include <glib.h>
#include <jansson.h>
#include <libsmartcols.h>

/*
 * Fetches an array of phl_user_info, which the caller frees even after a failure. Returns 0 or a
 * negative errno.
 */
int users_fetch(phl_connection *connection, GArray **users);

json_t *users_json(const GArray *users);

/* Adds a row for each user to a table from output_properties_new(). */
void users_add_properties(struct libscols_table *table, const GArray *users);
