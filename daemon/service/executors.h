/* The executors that the configuration names. An error reads "FILE:LINE: why". */
#pragma once

#include "daemon/service/config.h"

/* Stops at the first that is refused. */
MUST_USE struct error *executors_create(const struct config *config,
                                        struct worker_threads *worker_threads);

/* Tries them on worker threads of its own, before there are other threads. */
MUST_USE struct error *executors_check(const struct config *config);

bool executors_differ(const struct config *old, const struct config *next);
