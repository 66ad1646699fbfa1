/* The benchmark's private phalansteryd, which does not outlive it. */
#ifndef BENCH_DAEMON_H
#define BENCH_DAEMON_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Starts the build tree's daemon with its default settings. Returns its socket once it listens. */
const char *daemon_start(void);

/* Returns whether the daemon ended cleanly. An exit or a signal that comes first stops it too. */
bool daemon_stop(void);

#ifdef __cplusplus
}
#endif
#endif
