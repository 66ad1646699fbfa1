/*
 * Which handler serves a request from the socket, and where it runs. Each file of handlers ends
 * with a table of its routes. To add a request, add it to proto/phalanstery.proto, write its
 * handler in the file for its subject, and give it a row in that file's table. A new file's table
 * also goes into the list in daemon/server/dispatch.c.
 *
 * A handler reads `call->request`, fills in `call->reply`, and returns the error for the reply or
 * NULL. Without flags it runs on the event loop, holds no lock, and must not take long.
 */
#pragma once

#include "daemon/server/requests/call.h"

typedef struct error *call_handler(struct call *call);

enum route_flags {
    /* The handler runs under the user's lock, after handles_begin_request(). */
    ROUTE_LOCKED = 1 << 0,
    /* It takes that lock itself and only briefly, so that workers go on admitting. */
    ROUTE_TAKES_LOCK = 1 << 1,
    /* It uses nothing of the event loop's, so a large user's thread may run it. */
    ROUTE_ANY_THREAD = 1 << 2,
    /* It may reach the outcomes of other users, so it can take long while any user is large. */
    ROUTE_ANY_USER = 1 << 3,
    /* Its reply waits until the trusted plugins that it has released are unloaded. */
    ROUTE_UNLOADS = 1 << 4,
};

struct route {
    unsigned body; /* the request's `body_case` */
    call_handler *handler;
    unsigned flags;
    /* Or NULL. It runs first and on any thread, so it does what could take long. */
    call_handler *prepare;
};

/* ROUTE(BODY, handler, flags) or ROUTE(BODY, handler, flags, prepare). A table ends with {0}. */
#define ROUTE(name, ...)                                                                           \
    {                                                                                              \
        .body = PHLWIRE__REQUEST__BODY_##name, __VA_ARGS__                                         \
    }

extern const struct route admin_routes[];
extern const struct route buffer_routes[];
extern const struct route connection_routes[];
extern const struct route io_routes[];
extern const struct route outcome_routes[];
extern const struct route plugin_routes[];
extern const struct route value_routes[];
