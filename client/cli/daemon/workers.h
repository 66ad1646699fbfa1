/* The daemon's workers, for the commands that show them. */
#pragma once

#include <phalanstery/inspect.h>

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Makes an array of phl_worker_info with interned strings either way. 0 or a negative errno. */
int workers_fetch(phl_connection *connection, GArray **workers);

/* Such a thread has no core of its own. They come after all other workers. */
bool worker_is_blocking(const phl_worker_info *worker);

/* An object with its index, CPU and node. */
json_t *worker_place_json(const phl_worker_info *worker);
