/* Keeping the hosts' part of a trace until a client fetches it. This is for the event loop. */
#pragma once

#include "daemon/remote/host/remote_data.h"
#include "proto/host.pb-c.h"

struct host;

/* Drops what is left of an earlier trace, and has all hosts begin a new one. */
void remote_start_trace(struct remote *remote, bool with_ends);

/* Stops the trace, and keeps its reports. */
void remote_stop_trace(struct remote *remote);

/* Stops the trace, and drops its reports. */
void remote_discard_trace(struct remote *remote);

/*
 * Returns the oldest report, which the caller then owns, or NULL. Adds the number of entries that
 * were dropped to *lost.
 */
Phlwire__HostReport *remote_take_trace(struct remote *remote, uint64_t *lost);

/* Tells the host which trace is running, if any. */
void trace_tell_host(struct host *host);

/* Takes over a TRACE report. It is dropped if it is of an earlier trace or does not fit. */
void trace_keep_report(struct host *host, Phlwire__HostReport *report);
