/*
 * Entering a context sets the floating-point mode that the plugin had after loading. It also unpins
 * the thread and unblocks all signals, since threads and programs inherit both.
 */
#pragma once

#include "daemon/runtime/job/kernel.h"

/* A new one, with this thread's floating-point mode. */
struct context context_capture(void);

/* That which this thread is in. Its id is 0 if there is none. */
struct context context_current(void);

/* Undoes whatever a plugin's code has changed, and returns to that context or to none. */
void context_restore(const struct context *context);

/* For a worker that is about to sleep or to lend its core. */
void context_leave(void);
