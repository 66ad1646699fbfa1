/*
 * Requests that need answers from hosts. The session's later requests wait, and the reply is sent
 * once every host has answered or been given up on. All of it is on the event loop.
 */
#pragma once

#include "daemon/remote/host/control.h"
#include "daemon/server/requests/call.h"

/*
 * The answer lasts as long as the call, and is NULL if there is none. The request has gone by now.
 */
typedef void host_query_handler(struct call *call, struct host *host, Phlwire__HostReport *answer,
                                void *context);

/* `handler` may be NULL. It may ask again, and may replace the call's `error`. */
void host_query_ask(struct call *call, struct host *host, Phlwire__HostCommand *command,
                    host_query_handler *handler, void *context);

/* Whether the host has jobs that the client may see. */
bool host_query_concerns(const struct call *call, struct host *host);

/* Asks each of those hosts. Returns whether there are any. */
bool host_query_ask_all(struct call *call, Phlwire__HostCommand *command,
                        host_query_handler *handler, void *context);
