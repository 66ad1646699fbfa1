/* The executors that the configuration names. An error is "FILE:LINE: why", and the caller's. */
#pragma once

#include "daemon/service/config.h"

/* Stops at the first that is refused. Returns NULL or an error. */
char *executors_create(const struct config *config, struct worker_threads *worker_threads);

/* Tries them on a worker threads of its own, before there are other threads. Returns NULL or an
 * error. */
char *executors_check(const struct config *config);

bool executors_differ(const struct config *old, const struct config *next);
