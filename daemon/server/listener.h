/* The listening socket, and the lock file that makes it one daemon's. */
#pragma once

#include "proto/address.h"

#include <sys/types.h>

struct listener {
    int socket;
    int lock;
    struct sockaddr_un address;
    char lock_path[SOCKET_PATH_MAX + sizeof ".lock"];
};

/* Replaces a stale socket and refuses a live one. Returns 0, or -1 after logging why. */
int listener_open(struct listener *listener, const char *path, mode_t mode);

/* Removes both files. */
void listener_close(struct listener *listener);
