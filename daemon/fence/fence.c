/* Loading and unloading fenced plugins. */
#include "daemon/fence/fence.h"

#include "daemon/fence/forward.h"
#include "daemon/fence/supervisor.h"
#include "daemon/plugin/api.h"
#include "daemon/plugin/image.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include <unistd.h>

static const struct kernel model = {.remote = &fenced_remote, .api = &api_table};

static void seats_changed(evutil_socket_t fd, short what, void *fence)
{
    (void)fd, (void)what;
    fence_review_seats(fence);
    fence_let_run(fence);
}

static void crew_grown(struct work *work)
{
    event_active(container_of(work, struct fence, crew_grown)->seats_changed, EV_READ, 0);
}

int fence_init(struct fence *fence)
{
    fence->crew_grown.run = crew_grown;
    fence->seats_changed = event_new(fence->loop, -1, 0, seats_changed, fence);
    schedulers[SCHEDULER_REMOTE] = &forwarding_scheduler;
    g_queue_init(&fence->trace.reports);
    /* If it were ignored, a host's exit status would be lost. */
    (void)signal(SIGCHLD, SIG_DFL);
    return fence->seats_changed ? 0 : -ENOMEM;
}

void fence_let_run(struct fence *fence)
{
    defer_run();
    worker_pause();
    if (fence->executor)
        executor_let_run(fence->executor);
}

void fence_stop(struct fence *fence)
{
    struct host *host;
    fence->stopping = true;
    LIST_FOREACH (host, &fence->hosts, link)
        host_kill(host, "the daemon is stopping");
}

void fence_deinit(struct fence *fence)
{
    if (!fence->loop)
        return;
    event_base_loop(fence->loop, EVLOOP_NONBLOCK);
    while (!LIST_EMPTY(&fence->hosts))
        event_base_loop(fence->loop, EVLOOP_ONCE);
    fence_discard_trace(fence);
    if (fence->seats_changed)
        event_free(fence->seats_changed);
    if (fence->ends_jobs)
        worker_leave();
}

static void fenced_free(struct fenced *fenced)
{
    for (struct supervisor *supervisor = SLIST_FIRST(&fenced->supervisors), *next; supervisor;
         supervisor = next) {
        next = SLIST_NEXT(supervisor, link);
        supervisor_free(supervisor);
    }
    if (fenced->plugin.kernels)
        plugin_deinit(&fenced->plugin);
    if (fenced->unload)
        event_free(fenced->unload);
    if (fenced->image >= 0)
        close(fenced->image);
    descriptor_deinit(&fenced->descriptor);
    pthread_mutex_destroy(&fenced->mutex);

    free(fenced);
}

static void unload(evutil_socket_t fd, short what, void *fenced)
{
    (void)fd, (void)what;
    fenced_free(fenced);
}

static void unload_later(struct work *work)
{
    event_active(container_of(work, struct fenced, plugin.module.unload)->unload, EV_READ, 0);
}

static void fail_load(struct fenced *fenced, int error, const struct complaint *why)
{
    struct fence_load *load = fenced->load;
    fenced_free(fenced);
    load->finished(load, NULL, error, why->text);
}

static int make_kernels(struct fenced *fenced, struct complaint *why)
{
    const phl_plugin_def *def = &fenced->descriptor.def;
    int error = descriptor_check(def, why);
    if (error)
        return error;

    error = plugin_init(&fenced->plugin, def, &model, unload_later, why);
    for (size_t i = 0; !error && i < def->kernel_count; i++)
        fenced->plugin.kernels[i].def.state_size = 0; /* the state is in the host */
    return error;
}

static void first_ready(struct host_keeper *keeper, const void *manifest, size_t size)
{
    struct fenced *fenced = container_of(keeper, struct fenced, first_keeper);
    struct complaint why;
    manifest_read(&fenced->descriptor, manifest, size);
    int error = make_kernels(fenced, &why);
    if (error) {
        fail_load(fenced, error, &why);
        return;
    }
    supervisor_adopt(SLIST_FIRST(&fenced->supervisors));
    fenced->load->finished(fenced->load, &fenced->plugin, 0, NULL);
}

static void first_died(struct host_keeper *keeper, struct host *host)
{
    struct fenced *fenced = container_of(keeper, struct fenced, first_keeper);
    struct complaint why = host->unfit;
    int error = host->unfit_code;
    if (!error)
        error = complain(&why, host->overdue ? -ETIMEDOUT : -EOWNERDEAD,
                         "did not load: its host %s", host->fate);
    SLIST_FIRST(&fenced->supervisors)->host = NULL;
    fail_load(fenced, error, &why);
}

static int start_first_host(struct fenced *fenced, struct domain *domain, struct complaint *why)
{
    fenced->unload = event_new(fenced->fence->loop, -1, 0, unload, fenced);
    struct supervisor *supervisor = fenced->unload ? supervisor_of(fenced, domain) : NULL;
    if (!supervisor)
        return complain_of_memory(why);
    int error =
        host_start(fenced->fence, domain, fenced->image, &fenced->first_keeper, &supervisor->host);
    return error ? complain(why, error, "cannot have a host: %s", strerrordesc_np(-error)) : 0;
}

int fence_load(struct fence *fence, struct domain *domain, int file, struct fence_load *load,
               struct complaint *why)
{
    struct fenced *fenced = load->fenced = malloc(sizeof *fenced);
    if (!fenced)
        return complain_of_memory(why);
    *fenced = (struct fenced){
        .fence = fence,
        .image = image_copy(file, why),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .load = load,
        .first_keeper = {first_ready, first_died},
    };
    int error = fenced->image < 0 ? fenced->image : start_first_host(fenced, domain, why);
    if (error)
        fenced_free(fenced);
    return error;
}

void fence_load_abandon(struct fence_load *load)
{
    fenced_free(load->fenced);
}
