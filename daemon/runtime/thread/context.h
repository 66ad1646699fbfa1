/*
 * Trusted plugins share the workers' threads, so each has a context (struct context). A thread
 * enters it when it comes from another plugin or from sleep, so a run of one plugin's steps pays
 * only a comparison for each.
 *
 * Entering a context sets the floating-point mode that the plugin had after loading. It also unpins
 * the thread and unblocks all signals, since threads and programs that a kernel starts inherit
 * both.
 */
#pragma once

#include "daemon/runtime/job/kernel.h"

/* Makes a context with this thread's floating-point mode. */
struct context context_capture(void);

/* The context that this thread is in. Its id is 0 if there is none. */
struct context context_current(void);

/* Undoes whatever a plugin's code has changed, and enters that context, or none if its id is 0. */
void context_restore(const struct context *context);

/* Leaves this thread's context, if any. A worker does so before it sleeps or lends its core. */
void context_leave(void);
