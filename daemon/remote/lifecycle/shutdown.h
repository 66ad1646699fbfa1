/* Getting a host to end, on the event loop. teardown.h follows when it has. */
#pragma once

#include "daemon/remote/host/host.h"

/* Has a host without jobs run its fini hook and end. Its observer hears no more of it. */
void host_retire(struct host *host);

/*
 * Kills the host, and counts it as dead within a second even if its monitor does not say so. Use it
 * only if the monitor has gone, if the host can no longer harm a value, or if the daemon stops.
 */
void host_abandon(struct host *host);

/* Notes that the host's socket has ended. */
void host_hung_up(struct host *host);

/* Has host_timer_expired() called after that time, unless the host is being torn down. */
void host_set_timer(struct host *host, uint64_t nanoseconds);
