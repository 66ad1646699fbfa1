/* External outcomes that a plugin completes, from any thread. */
#pragma once

#include "daemon/core/job.h"
#include "daemon/plugin/plugin.h"

/* Makes a member of the job's family. 0 or -ENOMEM. */
int promise_new(struct job *job, const struct phl_api *api, phl_promise **made, uint64_t *handle);

int promise_canceled(phl_promise *promise);
int promise_done(phl_promise *promise, const void *result, size_t size);
int promise_fail(phl_promise *promise, int code, const char *message);

/* Fails and frees the promises that a plugin leaves behind. */
void promises_abandon(struct plugin *plugin);
