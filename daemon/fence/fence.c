/* Loading and unloading fenced plugins. */
#include "daemon/fence/fence.h"

#include "daemon/fence/forward.h"
#include "daemon/fence/supervisor.h"
#include "daemon/io/aside.h"
#include "daemon/plugin/api.h"
#include "daemon/plugin/image.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALL_MANIFEST = 16 << 10 /* bytes, which the event loop reads in a millisecond */
};

/* Its thread has the plugin and the descriptor of `fenced`, and reads its manifest. */
struct manifest_reading {
    struct aside aside;
    struct fenced *fenced;
    int error;
    struct complaint why;
};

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
    /* Trusted kernels wait for the programs that they start. */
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
    LIST_FOREACH (host, &fence->hosts, link) {
        host_kill(host, "the daemon is stopping");
        host_abandon(host);
    }
}

static bool is_reading_a_manifest(const struct fence *fence)
{
    const struct fenced *fenced = LIST_FIRST(&fence->plugins);
    while (fenced && !fenced->reading)
        fenced = LIST_NEXT(fenced, link);
    return fenced;
}

void fence_deinit(struct fence *fence)
{
    if (!fence->loop)
        return;
    event_base_loop(fence->loop, EVLOOP_NONBLOCK);
    while (!LIST_EMPTY(&fence->hosts) || is_reading_a_manifest(fence))
        event_base_loop(fence->loop, EVLOOP_ONCE | EVLOOP_NO_EXIT_ON_EMPTY);
    fence_discard_trace(fence);
    if (fence->seats_changed)
        event_free(fence->seats_changed);
    if (fence->ends_jobs)
        worker_leave();
}

static void fenced_free(struct fenced *fenced)
{
    while (!LIST_EMPTY(&fenced->supervisors))
        supervisor_end(LIST_FIRST(&fenced->supervisors));
    if (fenced->reading) {
        fenced->load = NULL; /* the rest follows when the thread has ended */
        return;
    }
    LIST_REMOVE(fenced, link);
    fenced->domain->plugins--;
    budget_refund(domain_budget(fenced->domain), fenced->manifest_size);
    g_free(fenced->manifest);
    if (fenced->plugin.kernels)
        plugin_deinit(&fenced->plugin);
    if (fenced->unload)
        event_free(fenced->unload);
    launcher_deinit(&fenced->launcher);
    descriptor_deinit(&fenced->descriptor);
    pthread_mutex_destroy(&fenced->mutex);
    free(fenced);
}

static bool unload_in_turn(struct share_entry *entry, uint64_t deadline)
{
    (void)deadline;
    fenced_free(container_of(entry, struct fenced, unloading));
    return false;
}

static void unload(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct fenced *fenced = context;
    fenced->unloading.serve = unload_in_turn;
    loop_share_serve(fenced->fence->share_of(fenced->domain), &fenced->unloading);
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
    if (!manifest_read(&fenced->descriptor, fenced->manifest, fenced->manifest_size))
        return complain(why, -EINVAL, "has a host whose description of it is malformed");
    int error = descriptor_check(def, why);
    if (error)
        return error;

    error = plugin_init(&fenced->plugin, def, &model, unload_later, why);
    for (size_t i = 0; !error && i < def->kernel_count; i++)
        fenced->plugin.kernels[i].def.state_size = 0; /* the state is in the host */
    return error;
}

static void finish_load(struct fenced *fenced, int error, const struct complaint *why)
{
    fenced->domain->name_bytes += fenced->plugin.name_bytes;
    if (!fenced->load) {
        fenced_free(fenced);
    } else if (error) {
        fail_load(fenced, error, why);
    } else {
        supervisor_adopt(LIST_FIRST(&fenced->supervisors));
        fenced->load->finished(fenced->load, &fenced->plugin, 0, NULL);
    }
}

static void read_manifest(struct aside *aside)
{
    struct manifest_reading *reading = container_of(aside, struct manifest_reading, aside);
    reading->error = make_kernels(reading->fenced, &reading->why);
}

static void manifest_was_read(struct aside *aside)
{
    g_autofree struct manifest_reading *reading =
        container_of(aside, struct manifest_reading, aside);
    reading->fenced->reading = NULL;
    finish_load(reading->fenced, reading->error, &reading->why);
}

static bool start_reading(struct fenced *fenced)
{
    struct manifest_reading *reading = fenced->reading = g_new0(struct manifest_reading, 1);
    reading->aside = (struct aside){.run = read_manifest, .done = manifest_was_read};
    reading->fenced = fenced;
    if (aside_start(&reading->aside, fenced->fence->loop) < 0)
        g_clear_pointer(&fenced->reading, g_free);
    return fenced->reading;
}

static void first_ready(struct host_keeper *keeper, struct host *host, const void *manifest,
                        size_t size)
{
    struct fenced *fenced = container_of(keeper, struct fenced, first_keeper);
    struct complaint why;
    fenced->is_single_threaded = host->is_single_threaded;
    if (size > MANIFEST_MAX || !budget_charge(domain_budget(fenced->domain), size)) {
        complain(&why, -ENOBUFS, "declares more than fits in %s",
                 limit_words(USER_MEMORY, limit_of(USER_MEMORY)));
        fail_load(fenced, -ENOBUFS, &why);
        return;
    }
    fenced->manifest = g_memdup2(manifest, size);
    fenced->manifest_size = size;
    if (size <= SMALL_MANIFEST || !start_reading(fenced))
        finish_load(fenced, make_kernels(fenced, &why), &why);
}

static void first_died(struct host_keeper *keeper, struct host *host, const struct task_list *jobs)
{
    (void)jobs;
    struct fenced *fenced = container_of(keeper, struct fenced, first_keeper);
    struct complaint why = host->unfit;
    int error = host->unfit_code;
    if (!error)
        error = complain(&why, host->overdue ? -ETIMEDOUT : -EOWNERDEAD,
                         "did not load: its host %s", host->fate);
    LIST_FIRST(&fenced->supervisors)->posts[0].host = NULL;
    fail_load(fenced, error, &why);
}

static int start_first_host(struct fenced *fenced, const struct plugin_source *source,
                            struct complaint *why)
{
    struct fence *fence = fenced->fence;
    int error = launcher_init(&fenced->launcher, source, fence->bin_of(fenced->domain));
    fenced->unload = event_new(fence->loop, -1, 0, unload, fenced);
    struct supervisor *supervisor =
        fenced->unload ? supervisor_new(fenced, fenced->domain, NULL) : NULL;
    if (!supervisor)
        return complain_of_memory(why);
    if (!error)
        error = host_start(fence, fenced->domain, &fenced->launcher, &fenced->first_keeper,
                           &supervisor->posts[0].host);
    return error ? complain(why, error, "cannot have a host: %s", host_start_words(error)) : 0;
}

int fence_load(struct fence *fence, struct domain *domain, const struct plugin_source *source,
               struct fence_load *load, struct complaint *why)
{
    if (domain->plugins >= limit_of(USER_HOSTS))
        return complain(why, -ENOBUFS, "cannot have a host: %s", host_start_words(-ENOBUFS));
    if (bin_is_full(fence->bin_of(domain)))
        return complain(why, -EMFILE,
                        "cannot be loaded: too many of the user's descriptors wait to be closed");
    if (domain->name_bytes > LIMIT_NAMES)
        return complain(
            why, -ENOBUFS,
            "cannot be loaded: the user's kernels have had over %d bytes of different names",
            LIMIT_NAMES);
    int error = source->file >= 0 ? image_check(source->file, why) : 0;
    if (error)
        return error;
    struct fenced *fenced = load->fenced = malloc(sizeof *fenced);
    if (!fenced)
        return complain_of_memory(why);
    *fenced = (struct fenced){
        .fence = fence,
        .domain = domain,
        .is_kept = source->is_kept,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .loader = load->loader,
        .load = load,
        .first_keeper = {first_ready, first_died, NULL},
    };
    LIST_INSERT_HEAD(&fence->plugins, fenced, link);
    domain->plugins++;
    error = start_first_host(fenced, source, why);
    if (error)
        fenced_free(fenced);
    return error;
}

int fence_plugin_file(const struct plugin *plugin)
{
    return container_of(plugin, struct fenced, plugin)->launcher.file;
}

bool fence_plugin_logs_output(const struct plugin *plugin)
{
    return container_of(plugin, struct fenced, plugin)->launcher.logs_output;
}

static void release_streams(struct fenced *fenced)
{
    struct host *host;
    fenced->loader = NULL;
    /* One that is about to unload keeps them for its fini hook. */
    if (fenced->reading || atomic_load(&fenced->plugin.module.refs) == 0 ||
        fenced->launcher.logs_output)
        return;
    launcher_log_output(&fenced->launcher);
    LIST_FOREACH (host, &fenced->fence->hosts, link)
        if (host->launcher == &fenced->launcher)
            host_log_output(host);
}

void fence_release_streams(struct fence *fence, const struct owner *owner)
{
    struct fenced *fenced;
    LIST_FOREACH (fenced, &fence->plugins, link)
        if (fenced->loader == owner)
            release_streams(fenced);
}

void fence_forget_owner(struct fence *fence, const struct owner *owner)
{
    struct fenced *fenced;
    fence_release_streams(fence, owner);
    LIST_FOREACH (fenced, &fence->plugins, link)
        if (fenced->isolated_count > 0)
            supervisor_forget_owner(fenced, owner);
}

void fence_load_abandon(struct fence_load *load)
{
    fenced_free(load->fenced);
}
