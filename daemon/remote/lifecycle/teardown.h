/*
 * What follows the end of a host's process, on the event loop. The status of each record decides
 * what becomes of its job (forward/window.h), the host's resources come back, and its observer is
 * told. The thread of a large user does the parts that pass through all jobs.
 */
#pragma once

#include "daemon/remote/host/host.h"

/* For a host whose process has gone. It drops the host's reference to itself, now or later. */
void host_tear_down(struct host *host);

/*
 * The callback of a host's `timer`. That bounds its start, its fini hook and the wait for its
 * monitor, and brings a teardown back from the thread of a large user.
 */
void host_timer_expired(evutil_socket_t fd, short what, void *context);

/* Closes the host's sockets and frees its timers, also after a start that has failed. */
void host_free_events(struct host *host);
