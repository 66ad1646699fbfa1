#include "daemon/runtime/plugin/promise.h"

#include "daemon/runtime/job/inbox.h"
#include "daemon/runtime/job/scope.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

struct promise {
    phl_id id; /* first, since it is the key in the tree */
    phl_promise public;
    struct outcome *outcome;
    struct promises *promises;
    struct services *services;
};

static struct promise *promise_of(phl_promise *promise)
{
    return container_of(promise, struct promise, public);
}

static bool enter(struct promise *promise)
{
    pthread_mutex_lock(&promise->promises->mutex);
    bool entered = tsearch(promise, &promise->promises->by_id, outcome_compare_ids);
    pthread_mutex_unlock(&promise->promises->mutex);
    return entered;
}

int promise_new(struct promises *promises, struct job *job, phl_promise **made, uint64_t *handle)
{
    struct scope *scope = scope_of(job);
    struct promise *promise = malloc(sizeof *promise);
    int code = promise && scope ? error_into_code(scope_reserve_handle(scope)) : -ENOMEM;
    struct outcome *outcome = code ? NULL : future_new_promise(scope_future_spec(job));
    if (!outcome) {
        free(promise);
        return code ? code : -ENOMEM;
    }
    /* A cancel does not stop a started outcome, so a kernel can wait for the work to end. */
    outcome_start(outcome);
    *promise = (struct promise){
        .id = outcome->id,
        .public.api = job->abi.api,
        .outcome = outcome_ref(outcome),
        .promises = promises,
        .services = job->task.owner->user->services,
    };
    if (!enter(promise)) {
        outcome_unref(outcome);
        outcome_unref(outcome);
        free(promise);
        return -ENOMEM;
    }
    *handle = scope_name(scope, outcome);
    scope_add(scope, outcome);
    *made = &promise->public;
    return 0;
}

int promise_canceled(phl_promise *promise)
{
    inbox_check();
    return outcome_state_stable(promise_of(promise)->outcome) != PHL_PENDING;
}

/* Finishes the outcome and frees the promise. Takes over the error. */
static int complete(struct promise *promise, struct error *error, const void *result, size_t size)
{
    pthread_mutex_lock(&promise->promises->mutex);
    tdelete(promise, &promise->promises->by_id, outcome_compare_ids);
    pthread_mutex_unlock(&promise->promises->mutex);
    inbox_check();
    bool settled = outcome_finish(promise->outcome, error, result, size);
    if (error && !settled)
        promise->services->late_error(promise->services, error);
    error_unref(error);
    outcome_unref(promise->outcome);
    free(promise);
    defer_run();
    return settled ? 0 : -ECANCELED;
}

int promise_done(phl_promise *promise, const void *result, size_t size)
{
    if (size <= PHL_RESULT_MAX)
        return complete(promise_of(promise), NULL, result, size);
    promise_fail(promise, -EMSGSIZE, "the result of a promise is larger than 32 bytes");
    return -EMSGSIZE;
}

int promise_fail(phl_promise *promise, int code, const char *message)
{
    struct promise *own = promise_of(promise);
    return complete(own, outcome_error(own->outcome, code, "%s", message ? message : ""), NULL, 0);
}

static struct promise *any_left(struct promises *promises)
{
    /* The root node of a tsearch() tree begins with a pointer to its entry. */
    pthread_mutex_lock(&promises->mutex);
    struct promise *promise = promises->by_id ? *(struct promise **)promises->by_id : NULL;
    pthread_mutex_unlock(&promises->mutex);
    return promise;
}

void promises_abandon(struct promises *promises)
{
    for (struct promise *promise; (promise = any_left(promises));)
        complete(promise, NULL, NULL, 0);
}
