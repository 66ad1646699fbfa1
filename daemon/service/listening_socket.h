/* The socket that clients come to: the service manager's, or else the daemon's own. */
#pragma once

#include "daemon/server/acceptor.h"
#include "daemon/service/config.h"
#include "daemon/service/socket_file.h"

struct listening_socket {
    int socket;        /* or -1 */
    bool is_own;       /* it is the listener's, and its file goes with it */
    bool is_accepting; /* so is the door */
    char path[SOCKET_PATH_MAX + 2];
    struct socket_file file;
    struct acceptor acceptor;
};

/*
 * Takes over the socket `passed`, or listens if that is -1. Clients wait in the backlog until
 * listening_socket_start_accepting().
 */
MUST_USE struct error *listening_socket_init(struct listening_socket *listener, int passed,
                                             const struct config *config);

MUST_USE struct error *listening_socket_start_accepting(struct listening_socket *listener,
                                                        struct server *server);

/* For a drain. Another daemon may then start at the same path. */
void listening_socket_yield(struct listening_socket *listener);

/* Also after a failure, and more than once. */
void listening_socket_close(struct listening_socket *listener);
