/* Starting a host: its shared memory, its two sockets, and the request to its launcher. */
#pragma once

#include "daemon/remote/host/host.h"

/*
 * On the event loop. The observer hears when the host is ready or has died. The caller gets no
 * reference: the host has one to itself until it is torn down.
 */
struct host *host_start(struct remote *remote, struct user *user, struct launcher *launcher,
                        struct host_observer *observer, struct error **error);
