/* Saves the names, records and kept plugins of a daemon that stops. */
#pragma once

#include "daemon/server/session/server.h"
#include "daemon/state/folder.h"

/*
 * For the event loop's thread, after server_end_jobs(). A job that has not stopped may still hold
 * values. After an error nothing is saved. A plugin that cannot be read is logged and left out, and
 * `*is_whole` is then false.
 */
MUST_USE struct error *state_save(struct server *server, const struct state_folder *folder,
                                  void (*progressed)(void), bool *is_whole);
