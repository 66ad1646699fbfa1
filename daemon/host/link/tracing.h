/*
 * A host records its steps as the daemon does, and sends the entries to the daemon. Any thread may
 * call these functions.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Only one thread at a time may describe outcomes with their links. This mutex is recursive. */
extern pthread_mutex_t inspection_mutex;

/* Ends the current trace, and begins the one with that number unless it is 0. */
void tracing_set(uint64_t number, bool with_ends);

/* Sends what all threads have recorded so far. */
void tracing_send(void);

/* Calls tracing_send() if this thread has recorded many entries. */
void tracing_keep_up(void);
