#include "daemon/plugin/promise.h"

#include "daemon/core/family.h"

#include <errno.h>
#include <stdlib.h>

struct promise {
    phl_promise public;
    struct outcome *outcome;
    struct plugin *plugin;
    struct services *services;
    LIST_ENTRY(promise) link;
};

static struct promise *promise_of(phl_promise *promise)
{
    return container_of(promise, struct promise, public);
}

int promise_new(struct job *job, const struct phl_api *api, phl_promise **made, uint64_t *handle)
{
    struct family *family = family_of(job);
    struct promise *promise = malloc(sizeof *promise);
    struct outcome *outcome = promise && family && family_reserve_handle(family)
                                  ? outcome_new_external(family_take_id(), job->outcome.uid)
                                  : NULL;
    if (!outcome) {
        free(promise);
        return shortage().code;
    }
    /* As it has started, a cancel does not stop it: a kernel can wait for the work to cease. */
    outcome->kernel = job->outcome.kernel;
    outcome_start(outcome);
    struct plugin *plugin = plugin_of(job->kernel);
    *promise = (struct promise){
        .public.api = api,
        .outcome = outcome_ref(outcome),
        .plugin = plugin,
        .services = job->owner->domain->services,
    };
    pthread_mutex_lock(&plugin->mutex);
    LIST_INSERT_HEAD(&plugin->promises, promise, link);
    pthread_mutex_unlock(&plugin->mutex);
    *handle = family_name(family, outcome);
    family_add(family, outcome);
    *made = &promise->public;
    return 0;
}

int promise_canceled(phl_promise *promise)
{
    return outcome_state(promise_of(promise)->outcome) != PHL_PENDING;
}

/* Takes over the fault. */
static int complete(struct promise *promise, struct fault *fault, const void *result, size_t size)
{
    pthread_mutex_lock(&promise->plugin->mutex);
    LIST_REMOVE(promise, link);
    pthread_mutex_unlock(&promise->plugin->mutex);
    bool settled = outcome_finish(promise->outcome, fault, result, size);
    if (fault && !settled)
        promise->services->late_error(promise->services, fault);
    fault_unref(fault);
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

void promises_abandon(struct plugin *plugin)
{
    /* Their jobs have ended, which canceled them. */
    for (struct promise *promise = LIST_FIRST(&plugin->promises), *next; promise; promise = next) {
        next = LIST_NEXT(promise, link);
        complete(promise, NULL, NULL, 0);
    }
}
