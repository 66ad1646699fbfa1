/*
 * A proxy stands in the daemon for an outcome inside a host that a client has opened by its id. It
 * has the same id, and settles and stops after the real one. All of this is for the event loop.
 */
#pragma once

#include "daemon/runtime/outcome/outcome.h"
#include "proto/host.pb-c.h"

struct host;

/*
 * Makes a proxy from the answer to a WATCH command. Returns a reference, or NULL without memory.
 */
struct outcome *proxy_new(struct host *host, uint64_t serial, const Phlwire__JobInfo *info);

bool is_proxy(const struct outcome *outcome);

/* Returns the host of a proxy that has not stopped, and NULL for any other outcome. */
struct host *proxy_host(struct outcome *outcome);

/* Call it before asking the host to cancel the real outcome, so that the error says who did. */
void proxy_note_cancel(struct outcome *outcome, struct canceler canceler);
