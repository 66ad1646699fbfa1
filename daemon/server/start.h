/*
 * Starting the server, and what it provides to the runtime and to the daemon's side of hosts.
 *
 * The server's layers, from the top:
 *
 *     this folder   start and stop, accepting, opening, serving and closing sessions, dispatch
 *     inspect/      the handlers of requests that list and describe
 *     requests/     a request from the socket, and the handlers that change something
 *     admit/        the rings, and the requests that travel by ring or by socket
 *     session/      what is kept for the server, for each account and for each client
 *     support/      the log, settings, work queues, and the timers that watch jobs
 *
 * A job comes in through admit/ring_poller.c, ring_reader.c and admit.c, which launches it in the
 * runtime. Its outcome goes out through session/handles.c and channel.c.
 */
#pragma once

#include "daemon/server/session/server.h"

extern const struct server_options server_defaults;

/*
 * Makes the event loop and starts the workers, which inherit the signal mask. It takes over
 * `executor`, or makes the one that the options name if that is NULL. The options must outlast the
 * server. Go through the steps of stop.h also after a failure.
 */
MUST_USE struct error *server_init(struct server *server, const struct server_options *options,
                                   struct executor *executor);
