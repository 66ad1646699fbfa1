/* What a daemon that stops does with its names, records and kept plugins. */
#pragma once

#include "daemon/server/server.h"
#include "daemon/state/folder.h"

/*
 * For the event loop's thread, after server_end_jobs(). A job that has not stopped may still hold
 * values. Returns NULL, or why nothing was saved, for the caller to free. A plugin that cannot be
 * read is logged and left out, and `*is_whole` is then false.
 */
char *state_save(struct server *server, const struct state_folder *folder, void (*progressed)(void),
                 bool *is_whole);
