#include "daemon/remote/load.h"

#include "daemon/io/event/helper_thread.h"
#include "daemon/remote/forward/forward.h"
#include "daemon/remote/host/control.h"
#include "daemon/remote/lifecycle/restart.h"
#include "daemon/remote/lifecycle/start.h"
#include "daemon/runtime/plugin/api.h"
#include "daemon/runtime/plugin/image.h"

#include <stdlib.h>

enum {
    SMALL_MANIFEST = 8 << 10 /* bytes, which the event loop reads in a millisecond */
};

/*
 * A helper thread that reads a large manifest. Until it ends, it alone uses the `plugin` and the
 * `descriptor` of `fenced`.
 */
struct manifest_reading {
    struct helper_thread thread;
    struct fenced_plugin *fenced;
    struct error *error;
};

static const struct kernel prototype = {.remote = &fenced_kernel_ops, .api = &api_table};

static void fenced_free(struct fenced_plugin *fenced)
{
    while (!LIST_EMPTY(&fenced->supervisors))
        supervisor_end(LIST_FIRST(&fenced->supervisors));
    if (fenced->reading) {
        fenced->load = NULL; /* finish_load() calls this again */
        return;
    }
    LIST_REMOVE(fenced, link);
    charge_release(&fenced->charge);
    charge_release(&fenced->manifest_charge);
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
    fenced_free(container_of(entry, struct fenced_plugin, unloading.entry));
    return false;
}

static void unload_later(struct work *work)
{
    event_active(container_of(work, struct fenced_plugin, plugin.module.unload)->unload, EV_READ,
                 0);
}

/* Takes over the error. */
static void fail_load(struct fenced_plugin *fenced, struct error *error)
{
    struct remote_load *load = fenced->load;
    fenced_free(fenced);
    load->finished(load, NULL, error);
}

static struct error *make_kernels(struct fenced_plugin *fenced)
{
    const phl_plugin_def *def = &fenced->descriptor.def;
    if (!manifest_read(&fenced->descriptor, fenced->manifest, fenced->manifest_size))
        return error_new(-EINVAL, "has a host whose description of it is malformed");
    struct error *error = descriptor_check(def);
    if (error)
        return error;

    error = plugin_init(&fenced->plugin, def, &prototype, unload_later);
    for (size_t i = 0; !error && i < def->kernel_count; i++)
        fenced->plugin.kernels[i].def.state_size = 0; /* the state is in the host */
    return error;
}

static void finish_load(struct fenced_plugin *fenced, struct error *error)
{
    fenced->user->name_bytes += fenced->plugin.name_bytes;
    if (!fenced->load) {
        error_unref(error);
        fenced_free(fenced);
    } else if (error) {
        fail_load(fenced, error);
    } else {
        supervisor_adopt(LIST_FIRST(&fenced->supervisors));
        fenced->load->finished(fenced->load, &fenced->plugin, NULL);
    }
}

static void read_manifest(struct helper_thread *thread)
{
    struct manifest_reading *reading = container_of(thread, struct manifest_reading, thread);
    reading->error = make_kernels(reading->fenced);
}

static void manifest_was_read(struct helper_thread *thread)
{
    g_autofree struct manifest_reading *reading =
        container_of(thread, struct manifest_reading, thread);
    reading->fenced->reading = NULL;
    finish_load(reading->fenced, reading->error);
}

static bool start_reading(struct fenced_plugin *fenced)
{
    struct manifest_reading *reading = fenced->reading = g_new0(struct manifest_reading, 1);
    reading->thread = (struct helper_thread){.run = read_manifest, .done = manifest_was_read};
    reading->fenced = fenced;
    if (!helper_thread_start(&reading->thread, fenced->remote->loop))
        g_clear_pointer(&fenced->reading, g_free);
    return fenced->reading;
}

static void first_ready(struct host_observer *observer, struct host *host, const void *manifest,
                        size_t size)
{
    struct fenced_plugin *fenced = container_of(observer, struct fenced_plugin, first_observer);
    fenced->is_single_threaded = host->is_single_threaded;
    if (size > MANIFEST_MAX || error_into_code(budget_charge(user_budget(fenced->user),
                                                             &fenced->manifest_charge, size)) < 0) {
        fail_load(fenced, error_new(-ENOBUFS, "declares more than fits in %s",
                                    limit_describe(USER_MEMORY, limit_of(USER_MEMORY))));
        return;
    }
    size_t hosts = host->hosts_wanted ? MIN(host->hosts_wanted, limit_of(USER_HOSTS))
                                      : fenced->remote->worker_threads->cpu_slot_count;
    if (host->is_single_threaded &&
        !supervisor_resize(LIST_FIRST(&fenced->supervisors), (unsigned)hosts)) {
        fail_load(fenced, image_does_not_fit());
        return;
    }
    fenced->manifest = g_memdup2(manifest, size);
    fenced->manifest_size = size;
    if (size <= SMALL_MANIFEST || !start_reading(fenced))
        finish_load(fenced, make_kernels(fenced));
}

static void first_died(struct host_observer *observer, struct host *host,
                       const struct task_list *jobs)
{
    (void)jobs;
    struct fenced_plugin *fenced = container_of(observer, struct fenced_plugin, first_observer);
    struct error *error = error_ref(host->load_error);
    if (!error)
        error = error_new(host->missed_start_timeout ? -ETIMEDOUT : -EOWNERDEAD,
                          "did not load: its host %s", host->exit_reason);
    LIST_FIRST(&fenced->supervisors)->replicas[0].host = NULL;
    fail_load(fenced, error);
}

static struct error *start_first_host(struct fenced_plugin *fenced,
                                      const struct plugin_source *source)
{
    struct remote *remote = fenced->remote;
    fenced->unload = fair_event_new(remote, -1, 0, &fenced->unloading);
    struct supervisor *supervisor =
        fenced->unload ? supervisor_new(fenced, fenced->user, NULL) : NULL;
    if (!supervisor)
        return image_does_not_fit();
    struct error *error = launcher_init(&fenced->launcher, source, remote->closer_of(fenced->user));
    if (!error)
        supervisor->replicas[0].host =
            host_start(remote, fenced->user, &fenced->launcher, &fenced->first_observer, &error);
    return error_prefix(error, "cannot have a host: ");
}

struct error *remote_load(struct remote *remote, struct user *user,
                          const struct plugin_source *source, struct remote_load *load)
{
    if (meter_read(&user->plugins) >= limit_of(USER_HOSTS))
        return error_new(-ENOBUFS, "cannot have a host: %s",
                         limit_describe(USER_HOSTS, limit_of(USER_HOSTS)));
    if (closer_is_full(remote->closer_of(user)))
        return error_new(-EMFILE,
                         "cannot be loaded: too many of the user's descriptors wait to be closed");
    if (user->name_bytes > LIMIT_NAMES)
        return error_new(
            -ENOBUFS,
            "cannot be loaded: the user's kernels have had over %d bytes of different names",
            LIMIT_NAMES);
    struct error *error = source->file >= 0 ? image_check(source->file) : NULL;
    if (error)
        return error;
    struct fenced_plugin *fenced = load->fenced = malloc(sizeof *fenced);
    if (!fenced)
        return image_does_not_fit();
    *fenced = (struct fenced_plugin){
        .remote = remote,
        .user = user,
        .is_kept = source->is_kept,
        .replica_count = 1,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .launcher = {.socket = -1, .file = -1},
        .unloading = {{.serve = unload_in_turn}, remote->share_of(user)},
        .loader = load->loader,
        .load = load,
        .first_observer = {first_ready, first_died, NULL},
    };
    LIST_INSERT_HEAD(&remote->plugins, fenced, link);
    charge_init(&fenced->charge, &user->plugins, 1);
    error = start_first_host(fenced, source);
    if (error)
        fenced_free(fenced);
    return error;
}

int remote_plugin_file(const struct plugin *plugin)
{
    return container_of(plugin, struct fenced_plugin, plugin)->launcher.file;
}

bool remote_plugin_logs_output(const struct plugin *plugin)
{
    return container_of(plugin, struct fenced_plugin, plugin)->launcher.logs_output;
}

static void host_log_output(struct host *host)
{
    host_lock(host);
    host->logs_output = true;
    host_unlock(host);
    control_send(host, HOST_COMMAND(LOG_OUTPUT), true);
}

static void release_streams(struct fenced_plugin *fenced)
{
    struct host *host;
    fenced->loader = NULL;
    /* A plugin that is about to unload keeps the streams for its fini hook. */
    if (fenced->reading || atomic_load(&fenced->plugin.module.refs) == 0 ||
        fenced->launcher.logs_output)
        return;
    launcher_log_output(&fenced->launcher);
    LIST_FOREACH (host, &fenced->remote->hosts, link)
        if (host->launcher == &fenced->launcher)
            host_log_output(host);
}

void remote_release_streams(struct remote *remote, const struct owner *owner)
{
    struct fenced_plugin *fenced;
    LIST_FOREACH (fenced, &remote->plugins, link)
        if (fenced->loader == owner)
            release_streams(fenced);
}

void remote_forget_owner(struct remote *remote, const struct owner *owner)
{
    struct fenced_plugin *fenced;
    remote_release_streams(remote, owner);
    LIST_FOREACH (fenced, &remote->plugins, link)
        if (fenced->isolated_count > 0)
            supervisor_forget_owner(fenced, owner);
}

void remote_load_abandon(struct remote_load *load)
{
    fenced_free(load->fenced);
}
