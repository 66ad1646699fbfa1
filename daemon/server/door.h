/* Accepting clients. One that cannot have a session is told why, and is never left waiting. */
#pragma once

#include "daemon/server/server.h"

struct door {
    struct server *server;
    int socket;
    struct event *incoming, *resume;
    int spare; /* a descriptor to give up when there is none for telling a client so; or -1 */
};

/* The socket listens, and stays the caller's. Returns 0 or -1. Call door_close() either way. */
int door_open(struct door *door, struct server *server, int socket);
void door_close(struct door *door);
