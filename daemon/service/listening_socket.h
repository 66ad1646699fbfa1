/* The socket that clients connect to: the service manager's, or else the daemon's own. */
#pragma once

#include "daemon/server/acceptor.h"
#include "daemon/service/config.h"
#include "daemon/service/socket_file.h"

struct listening_socket {
    int socket;  /* or -1 */
    bool is_own; /* it belongs to `file`, and not to a service manager */
    bool is_accepting;
    char path[SOCKET_PATH_MAX + 2];
    struct socket_file file;
    struct acceptor acceptor;
};

/* Takes over the socket `passed`, or listens if that is -1. Clients wait in the backlog for now. */
MUST_USE struct error *listening_socket_init(struct listening_socket *listener, int passed,
                                             const struct config *config);

MUST_USE struct error *listening_socket_start_accepting(struct listening_socket *listener,
                                                        struct server *server);

/* Lets another daemon start at the same path while this one drains. */
void listening_socket_yield(struct listening_socket *listener);

/* It may be called after a failure, and more than once. */
void listening_socket_close(struct listening_socket *listener);
