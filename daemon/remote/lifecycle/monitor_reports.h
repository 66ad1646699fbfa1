/*
 * Reading what a host's monitor reports, on the event loop. A client may have started the monitor,
 * so the daemon believes it only in what concerns the monitor's own user.
 */
#pragma once

#include "daemon/remote/host/host.h"

/* As monitor_open(), with this module as the reader. */
bool monitor_reports_open(struct host *host, int socket);
