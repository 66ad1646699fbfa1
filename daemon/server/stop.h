/* The steps of stopping the server, in their order. All run on the event loop's thread. */
#pragma once

#include "daemon/server/session/server.h"

/* How many nanoseconds server_end_jobs() and server_stop() may take together. */
uint64_t server_stop_time(const struct server *server);

/* Serves all that clients have sent before they went away. */
void server_finish_disconnected(struct server *server);

/* For a drain: ends a pause, and runs the loop for so long. */
void server_run_for(struct server *server, uint64_t nanoseconds);

/*
 * Closes the sessions, cancels the jobs, and runs the loop until they have ended. If one does not,
 * this logs it and returns false, and the process must end without the remaining steps.
 */
bool server_end_jobs(struct server *server);

/* Ends the workers, plugins and hosts. */
void server_stop(struct server *server);

/*
 * Frees the server, once others have freed the events that they made on its loop. Returns false if
 * a file system still has transfers. Nothing is freed then, and the process must end with _exit().
 */
bool server_deinit(struct server *server);
