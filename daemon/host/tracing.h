/* A host records its steps as the daemon does, and sends them on. All of it is for any thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Only one thread at a time may describe outcomes with their links. It is recursive. */
extern pthread_mutex_t inspection_mutex;

/* `number` is 0 to stop. */
void tracing_set(uint64_t number, bool with_ends);

void tracing_send(void);

/* The same, if this thread has recorded many entries. */
void tracing_keep_up(void);
