/* Accepting clients. One that cannot have a session is told why, and is never left waiting. */
#pragma once

#include "daemon/server/server.h"

struct door {
    struct server *server;
    struct event *incoming, *resume;
    int spare; /* a descriptor to give up when there is none for telling a client so; or -1 */
};

/* The server is listening. Returns 0 or -1. Call door_close() either way. */
int door_open(struct door *door, struct server *server);
void door_close(struct door *door);
