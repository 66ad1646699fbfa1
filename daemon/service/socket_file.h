/*
 * The file of a socket that the daemon makes itself, and the lock file that makes it one daemon's.
 * Only the holder of the lock makes or removes the socket's file.
 *
 * A daemon that drains goes on listening without the lock. It gives the socket a second name, by
 * which the next daemon knows that it may take the path.
 */
#pragma once

#include "daemon/base/error.h"
#include "proto/address.h"

#include <sys/types.h>

struct socket_file {
    int socket;
    int lock; /* or -1 */
    struct sockaddr_un address;
    char lock_path[SOCKET_PATH_MAX + sizeof ".lock"];
    char second_path[SOCKET_PATH_MAX + sizeof ".draining"];
    ino_t inode; /* of the socket's file, once it has that second name */
};

/* Listens at the path. It replaces a stale socket there, and fails if that one is in use. */
MUST_USE struct error *socket_file_open(struct socket_file *file, const char *path, mode_t mode);

/* Lets another daemon take the path. Until one does, clients still come here. */
void socket_file_yield(struct socket_file *file);

/* Closes the socket, and removes the files that are still its own. */
void socket_file_close(struct socket_file *file);
