/* Accepting clients. One that cannot have a session is told why, and is never left waiting. */
#pragma once

#include "daemon/server/session/server.h"

struct acceptor {
    struct server *server;
    int socket;
    struct event *incoming, *resume;
    int spare; /* a descriptor to give up when there is none for telling a client so; or -1 */
};

/* The socket listens, and stays the caller's. False without memory. Close it either way. */
bool acceptor_init(struct acceptor *acceptor, struct server *server, int socket);
void acceptor_deinit(struct acceptor *acceptor);
