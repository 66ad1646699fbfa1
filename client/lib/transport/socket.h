/* Finds the daemon's socket and connects to it. */
#pragma once

#include "proto/address.h"

/*
 * Returns a connected socket, which the caller closes, and stores its path. On failure it returns a
 * negative errno. If `wanted` is NULL it uses $PHALANSTERY_SOCKET, or else tries the user's socket
 * and then the system's.
 */
int socket_connect(const char *wanted, char path[SOCKET_PATH_MAX + 1]);
