/*
 * Reads and carries out the daemon's commands (proto/host.proto). The event loop does that,
 * and so does any thread that finds an urgent one announced in the inbox first. Whoever reads
 * holds inspection_mutex.
 */
#pragma once

#include "proto/host.pb-c.h"

/*
 * Waits for the first command, and stores its descriptors in `fds`. The caller owns the command and
 * the descriptors. A descriptor that did not arrive is a negative errno.
 */
Phlwire__HostCommand *commands_await_first(int *fds, size_t fd_count);

/* Sets up the inbox. It is called before any thread runs jobs. */
void commands_init(void);

/* Runs the event loop until the daemon tells the host to exit. */
void commands_serve(void);
