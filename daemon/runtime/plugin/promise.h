/* External outcomes that a plugin completes, from any thread. */
#pragma once

#include "daemon/runtime/job/job.h"

/* Those that one running copy of a plugin has not completed yet. */
struct promises {
    pthread_mutex_t mutex;
    void *by_id;
};

/* Kernels call these four, so they return a negative errno if they fail. */

/* Makes a member of the job's scope. */
int promise_new(struct promises *promises, struct job *job, phl_promise **made, uint64_t *handle);

int promise_canceled(phl_promise *promise);
int promise_done(phl_promise *promise, const void *result, size_t size);
int promise_fail(phl_promise *promise, int code, const char *message);

/* Frees those that are left, whose jobs have all ended. */
void promises_abandon(struct promises *promises);
