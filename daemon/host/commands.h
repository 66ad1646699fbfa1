/* Reading the daemon's commands: on the event loop, and on any thread that finds one in the inbox
 * first. */
#pragma once

#include "proto/host.pb-c.h"

/* The caller owns it and its descriptors. One that did not arrive is a negative errno. */
Phlwire__HostCommand *commands_await_first(int *fds, size_t fd_count);

/* Before any thread runs jobs. */
void commands_init(void);

/* Runs the event loop until the daemon tells the host to leave. */
void commands_serve(void);
