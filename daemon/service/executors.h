/* The executors that the configuration names. An error reads "FILE:LINE: why". */
#pragma once

#include "daemon/service/config.h"

/* Creates them, and stops at the first that is refused. */
MUST_USE struct error *executors_create(const struct config *config,
                                        struct worker_threads *worker_threads);

/* Checks that they can be created, on worker threads of its own. There are no other threads yet. */
MUST_USE struct error *executors_check(const struct config *config);

bool executors_differ(const struct config *old, const struct config *next);
