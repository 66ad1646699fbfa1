/*
 * The socket to a host's monitor. The monitor is the host's parent: it kills the host when the
 * daemon shuts the socket down, reaps it, and kills what its kernels have started. This is for the
 * event loop.
 */
#pragma once

#include "daemon/remote/host/host.h"

/*
 * Takes over the socket. `read` is called when it is readable. Returns false without memory. Call
 * monitor_close() in either case.
 */
bool monitor_open(struct host *host, int socket, share_function *read);
void monitor_close(struct host *host);
