/* Starting a host's process. */
#pragma once

#include "daemon/host/launcher/launch_spec.h"

#include <sys/types.h>

/*
 * Forks and executes a host, which dies with the caller. The caller keeps the descriptors. Returns
 * the pid, or -1 with errno set.
 */
pid_t exec_host(const struct launch_spec *spec, int socket, const int pipe[2], int crash);
