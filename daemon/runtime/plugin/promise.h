/* A *promise* is an external outcome that a plugin completes, from any thread. */
#pragma once

#include "daemon/runtime/job/job.h"

/* The promises that one running copy of a plugin has not completed yet. `mutex` guards the tree. */
struct promises {
    pthread_mutex_t mutex;
    void *by_id;
};

/* The next four implement the calls of <phalanstery/plugin.h>, and fail with a negative errno. */

/* Makes a promise that is a member of the job's scope. */
int promise_new(struct promises *promises, struct job *job, phl_promise **made, uint64_t *handle);

int promise_canceled(phl_promise *promise);
int promise_done(phl_promise *promise, const void *result, size_t size);
int promise_fail(phl_promise *promise, int code, const char *message);

/* Completes and frees the promises that are left. Their jobs must all have ended. */
void promises_abandon(struct promises *promises);
