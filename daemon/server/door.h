/* Accepting clients. One that cannot have a session is told why, and is never left waiting. */
#pragma once

#include "daemon/server/server.h"

struct door {
    struct server *server;
    int socket;
    struct event *incoming, *resume;
    int spare; /* a descriptor to give up when there is none for telling a client so; or -1 */
};

/* The socket listens, and stays the caller's. False without memory. Close it either way. */
bool door_open(struct door *door, struct server *server, int socket);
void door_close(struct door *door);
