/* The socket that clients come to: the service manager's, or else the daemon's own. */
#pragma once

#include "daemon/server/door.h"
#include "daemon/server/listener.h"
#include "daemon/service/config.h"

struct entrance {
    int socket;   /* or -1 */
    bool is_own;  /* it is the listener's, and its file goes with it */
    bool is_open; /* so is the door */
    char path[SOCKET_PATH_MAX + 2];
    struct listener listener;
    struct door door;
};

/*
 * Takes over the socket `passed`, or listens if that is -1. Clients wait in the backlog until
 * entrance_open().
 */
MUST_USE struct error *entrance_init(struct entrance *entrance, int passed,
                                     const struct config *config);

MUST_USE struct error *entrance_open(struct entrance *entrance, struct server *server);

/* For a drain. Another daemon may then start at the same path. */
void entrance_yield(struct entrance *entrance);

/* Also after a failure, and more than once. */
void entrance_close(struct entrance *entrance);
