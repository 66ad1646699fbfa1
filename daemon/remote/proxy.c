#include "daemon/remote/proxy.h"

#include "daemon/inspect/wire.h"
#include "daemon/remote/host/control.h"
#include "daemon/runtime/outcome/future.h"
#include "daemon/runtime/plugin/plugin.h"

#include <phalanstery/inspect.h>

struct proxy {
    struct future future;
    struct watcher watcher;
    struct host *host;        /* NULL once it has stopped. Until then the watcher has a reference */
    struct canceler canceler; /* the first session that has canceled it through this proxy */
};

static const struct outcome_type types[] = {
    {PHL_KIND_JOB, "job", .free = future_free},
    {PHL_KIND_PROMISE, "promise", .free = future_free},
    {PHL_KIND_TIMER, "timer", .free = future_free},
};

bool is_proxy(const struct outcome *outcome)
{
    return (uintptr_t)outcome->type - (uintptr_t)types < sizeof types;
}

struct host *proxy_host(struct outcome *outcome)
{
    return is_proxy(outcome) ? container_of(outcome, struct proxy, future.outcome)->host : NULL;
}

void proxy_note_cancel(struct outcome *outcome, struct canceler canceler)
{
    struct proxy *proxy = container_of(outcome, struct proxy, future.outcome);
    if (!proxy->canceler.owner)
        proxy->canceler = canceler;
}

static struct error *error_of(struct proxy *proxy, const Phlwire__JobInfo *info)
{
    if (!info)
        return outcome_error(&proxy->future.outcome, -EOWNERDEAD, "the plugin's host %s",
                             proxy->host->exit_reason);
    if (!info->error)
        return NULL;
    struct error *told = host_error(proxy->host, info->error);
    if (info->state != PHLWIRE__STATE__CANCELED)
        return told;
    struct error *cancel =
        error_new_cancel(proxy->canceler, told->origin, told->kernel, told->message);
    error_unref(told);
    return cancel;
}

/* What a host has said of the outcome. The change has a reference to the outcome and the error. */
struct change {
    struct work work;
    struct outcome *outcome;
    struct error *error;
    bool has_ended;
    size_t result_size;
    unsigned char result[PHL_RESULT_MAX];
};

static void apply(struct work *work)
{
    struct change *change = container_of(work, struct change, work);
    if (change->has_ended)
        outcome_finish(change->outcome, change->error, change->result, change->result_size);
    else if (change->error)
        outcome_fail(change->outcome, change->error);
    error_unref(change->error);
    outcome_unref(change->outcome);
    g_free(change);
}

static struct work *change_of(struct proxy *proxy, const Phlwire__JobInfo *info)
{
    struct outcome *outcome = &proxy->future.outcome;
    struct change *change = g_new(struct change, 1);
    *change = (struct change){
        .work.run = apply,
        .outcome = outcome,
        .error = error_of(proxy, info),
        .has_ended = !info || info->phase == PHLWIRE__JOB_INFO__PHASE__ENDED,
        .result_size = info && info->result.len <= PHL_RESULT_MAX ? info->result.len : 0,
    };
    if (change->result_size > 0)
        memcpy(change->result, info->result.data, change->result_size);
    if (change->has_ended)
        proxy->host = NULL; /* the change has the watcher's reference */
    else
        outcome_ref(outcome);
    return &change->work;
}

static void changed(struct watcher *watcher, const Phlwire__JobInfo *info)
{
    struct proxy *proxy = container_of(watcher, struct proxy, watcher);
    uint32_t uid = proxy->future.outcome.uid;
    remote_run_or_offload(uid, change_of(proxy, info));
}

struct outcome *proxy_new(struct host *host, uint64_t serial, const Phlwire__JobInfo *info)
{
    const struct outcome_type *type = types;
    while (type < types + G_N_ELEMENTS(types) - 1 && type->kind != (uint32_t)info->kind)
        type++;
    char kernel[PHL_NAME_MAX + 1];
    (void)snprintf(kernel, sizeof kernel, "%.*s", WIRE_TEXT(info->kernel));
    struct future_spec from = {
        .id = info->id,
        .parent = info->parent,
        .uid = host->user->uid,
        .pid = info->pid,
        .kernel = host->plugin ? plugin_lasting_name(host->plugin, kernel) : NULL,
    };
    struct proxy *proxy = future_alloc(sizeof *proxy, type, from);
    if (!proxy)
        return NULL;
    proxy->watcher.changed = changed;
    proxy->host = host;
    struct outcome *outcome = outcome_ref(future_launch(&proxy->future));
    outcome_start(outcome);
    if (info->phase != PHLWIRE__JOB_INFO__PHASE__ENDED)
        control_watch(host, serial, &proxy->watcher);
    apply(change_of(proxy, info));
    return outcome;
}
