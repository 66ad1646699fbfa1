/* Starting a host's process, and saying how it ended. */
#pragma once

#include "daemon/host/protocol.h"

#include <sys/types.h>

/* `fds` are those from HOST_FD_SOCKET on, and stay the caller's. A pidfd, or a negative errno. */
int process_start(const int fds[HOST_FD_END - HOST_FD_SOCKET], pid_t *pid);

/* For a process that has ended. Writes words such as "was killed by SIGSEGV (...)". */
void process_reap(int pidfd, char *words, size_t size);
