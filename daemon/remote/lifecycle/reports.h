/* Reading the reports on a host's socket, on the event loop. An invalid one kills the host. */
#pragma once

#include "daemon/remote/host/host.h"

/* As control_open(), with this module as the reader. */
bool reports_open(struct host *host, int socket);

/* Reads the reports that the host has sent so far, and returns how many reads that took. */
unsigned control_catch_up(struct host *host);

/* Reads all that a host has sent before its process ended. */
void reports_drain(struct host *host);
