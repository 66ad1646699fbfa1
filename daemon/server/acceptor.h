/* Accepts clients on the event loop. One that cannot have a session is told why at once. */
#pragma once

#include "daemon/server/session/server.h"

struct acceptor {
    struct server *server;
    int socket;
    struct event *incoming, *resume;
    int spare; /* closed to accept and reject a client when descriptors run out; or -1 */
};

/*
 * Begins to accept on a listening socket, which stays the caller's. False without memory.
 * Deinitialise it either way.
 */
bool acceptor_init(struct acceptor *acceptor, struct server *server, int socket);
void acceptor_deinit(struct acceptor *acceptor);
