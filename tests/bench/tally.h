/*
 * Shows that jobs which share no data each ran once. Each adds a hash of its number to a sum, so a
 * job that is lost or runs twice changes the total. Each program and plugin has its own tally.
 */
#ifndef BENCH_TALLY_H
#define BENCH_TALLY_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any thread may call this. It writes only to a cache line of that thread's own. */
void tally_add(uint64_t number);

/* The sum over all threads. The jobs must have ended. */
uint64_t tally_total(void);

#ifdef __cplusplus
}
#endif
#endif
