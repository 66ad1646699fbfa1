/* The daemon's workers, for the commands that show them. */
#pragma once

#include <phalanstery/inspect.h>

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/*
 * Fetches an array of phl_worker_info, which the caller frees even after a failure. Its strings are
 * interned. Returns 0 or a negative errno.
 */
int workers_fetch(phl_connection *connection, GArray **workers);

/*
 * Whether it is a thread for blocking kernels, which has no core of its own. Those are listed after
 * all other workers.
 */
bool worker_is_blocking(const phl_worker_info *worker);

/* Returns a new object with the worker's index, CPU and node. */
json_t *worker_place_json(const phl_worker_info *worker);
