/* Finding the daemon's socket. */
#pragma once

#include "proto/address.h"

/* Returns a connected socket and stores its path. A NULL `wanted` means the usual places. */
int socket_connect(const char *wanted, char path[SOCKET_PATH_MAX + 1]);
