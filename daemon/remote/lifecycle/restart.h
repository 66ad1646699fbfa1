/*
 * A supervisor's work on the event loop (forward/supervisor.h): starting a host when jobs wait for
 * one, and ending its hosts. Two rules keep a broken plugin from making the daemon spin:
 *
 * - While hosts die within 1 s of their start, the next waits 0, 2, 4 and so on up to 250 ms.
 * - After three hosts in a row that ran no kernel, or one that missed the start timeout, the
 *   waiting jobs fail with -EOWNERDEAD.
 */
#pragma once

#include "daemon/remote/forward/supervisor.h"

/* Serves a supervisor's `starting`. Returns whether it has started a host. */
bool restart_next_host(struct share_entry *entry, uint64_t deadline);

/* Takes over the host of the first replica, which has become ready under another observer. */
void supervisor_adopt(struct supervisor *supervisor);

/* Retires the hosts of a supervisor that has no jobs, and drops the plugin's reference to it. */
void supervisor_end(struct supervisor *supervisor);

/* Ends the supervisor that the owner has to itself, if there is one. */
void supervisor_forget_owner(struct fenced_plugin *fenced, const struct owner *owner);
