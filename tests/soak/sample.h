/* Reads the gauges, mostly from /proc. */
#pragma once

#include "tests/faults/census.h"
#include "tests/soak/gauge.h"

#include <sys/types.h>

/* The daemon is at rest, so none of its hosts comes or goes. */
struct sample sample_take(pid_t daemon, const struct census *census);

/* The processor time so far of this process and the daemon, with their children. */
double sample_seconds_used(pid_t daemon);
