/*
 * This owns the process, and the server knows nothing of it. All of it runs on the event loop, and
 * no other thread reads the server's options. Workers read the limits, which are atomic.
 *
 * A start and a reload are the same change. The settings are built afresh, their plugins load one
 * by one while the loop turns, and only then does anything else take effect. So an error leaves the
 * old settings whole. A start restores saved values and records before that, and saved plugins
 * after it.
 *
 * A stop drains, closes the socket, cancels what is left, and saves. The save comes before plugins
 * unload and does not need every kernel to have stopped, so no plugin can prevent it.
 */
#include "daemon/service/service.h"

#include "daemon/server/session/account.h"
#include "daemon/server/start.h"
#include "daemon/server/stop.h"
#include "daemon/server/support/log.h"
#include "daemon/service/configured_plugins.h"
#include "daemon/service/drain.h"
#include "daemon/service/executors.h"
#include "daemon/service/listening_socket.h"
#include "daemon/service/manager.h"
#include "daemon/service/persistence.h"
#include "daemon/store/store.h"
#include "proto/private.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP};

struct service {
    struct server server;
    const struct command_line *line;
    struct config *config; /* what is in force; the server points into it */
    struct config *next;   /* what a reload is bringing in, or NULL */
    uint64_t start_timeout_before;
    struct manager manager;
    struct listening_socket listener;
    struct configured_plugins configured;
    struct persistence persistence;
    struct drain drain;
    struct event *signals[G_N_ELEMENTS(signal_numbers)];
    bool started, reload_is_due, stopping;
    int status;
};

static void begin_stop(struct service *service, int status)
{
    service->stopping = true;
    service->status = status;
    configured_plugins_deinit(&service->configured);
    persistence_stop_loading(&service->persistence);
    event_base_loopbreak(service->server.loop);
}

static void set_limits(const struct config *config)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        limit_set(limit, config->limits[limit]);
}

static void notify_ready(const struct service *service, const char *remark, const char *detail)
{
    unsigned workers = service->server.worker_threads.cpu_slot_count;
    manager_notify(MANAGER_READY, "Listening on %s with %u worker%s%s%s", service->listener.path,
                   workers, workers == 1 ? "" : "s", remark, detail);
}

/* Reloading */

static void add_if(GString *keys, bool differs, const char *key)
{
    if (differs)
        g_string_append_printf(keys, "%s%s", keys->len ? ", " : "", key);
}

/* Returns those of the changed keys that only a restart applies, for the caller to free. */
static char *needing_restart(const struct service *service)
{
    const struct config *old = service->config;
    const struct config *next = service->next;
    bool listens = service->listener.is_own;
    GString *keys = g_string_new(NULL);
    add_if(keys, listens && g_strcmp0(next->socket, old->socket) != 0, "socket");
    add_if(keys, listens && next->socket_mode != old->socket_mode, "socket-mode");
    add_if(keys, g_strcmp0(next->state_dir, old->state_dir) != 0, "state-dir");
    add_if(keys, next->server.plan.workers != old->server.plan.workers, "workers");
    add_if(keys,
           next->server.plan.debug != old->server.plan.debug ||
               next->server.plan.seed != old->server.plan.seed,
           "scheduler");
    add_if(keys, next->server.blocking_threads != old->server.blocking_threads, "blocking-threads");
    /* A destroyed executor keeps its cores for its jobs, so a reload could not be atomic. */
    add_if(keys, executors_differ(old, next), "the executors");
    add_if(keys, next->limits[USER_STORE] != old->limits[USER_STORE],
           "store (for users who have one)");
    return g_string_free(keys, FALSE);
}

static void accept_reload(struct service *service)
{
    const struct config *next = service->next;
    g_autofree char *keys = needing_restart(service);
    service->config->server.long_step = next->server.long_step;
    service->config->server.timeouts = next->server.timeouts;
    service->config->drain = next->drain;
    set_limits(next);
    struct account *account;
    LIST_FOREACH (account, &service->server.accounts, link)
        credit_source_revoke(
            &account->credit.credit_source); /* it was granted under the old limits */
    log_info("reloaded %s", service->line->config_path);
    if (*keys)
        log_warning("a restart is needed to change %s", keys);
    notify_ready(service, *keys ? "; a restart is needed to change " : "", keys);
}

/* Takes over the error. */
static void refuse_reload(struct service *service, struct error *error)
{
    log_error("the reload failed, and the old settings stay: %s", error->message);
    notify_ready(service, "; the reload failed: ", error->message);
    error_unref(error);
}

static void reload_if_due(struct service *service)
{
    if (!service->reload_is_due || !service->started || service->next || service->stopping)
        return;
    service->reload_is_due = false;
    manager_notify(MANAGER_RELOADING, "Reloading %s", service->line->config_path);
    struct error *error = NULL;
    service->next = command_line_configure(service->line, &error);
    if (!service->next) {
        refuse_reload(service, error);
        return;
    }
    /* A slow plugin may come together with the time that it needs. */
    struct remote_timeouts *timeouts = &service->config->server.timeouts;
    service->start_timeout_before = timeouts->start;
    timeouts->start = service->next->server.timeouts.start;
    configured_plugins_change(&service->configured, service->next->plugins);
}

static void finish_reload(struct service *service, struct error *error)
{
    service->config->server.timeouts.start = service->start_timeout_before;
    if (error)
        refuse_reload(service, error);
    else
        accept_reload(service);
    config_free(g_steal_pointer(&service->next));
}

/* Starting */

static void write_ready_fd(const struct command_line *line)
{
    if (write(line->ready_fd, "\n", 1) < 0)
        log_warning("cannot write to the ready descriptor: %s", errno_text(-errno));
    if (!line->is_private)
        close(line->ready_fd);
}

/* Tells the log and the manager why the daemon does not start. Takes over the error. */
static void report_failure(struct error *error)
{
    log_error("%s", error->message);
    manager_notify(MANAGER_STATUS, "%s", error->message);
    error_unref(error);
}

static void fail_start(struct service *service, struct error *error)
{
    report_failure(error);
    begin_stop(service, EXIT_FAILURE);
}

/* No client is served before the loop turns again. */
static void finish_start(struct persistence *persistence)
{
    struct service *service = container_of(persistence, struct service, persistence);
    struct error *error = listening_socket_start_accepting(&service->listener, &service->server);
    if (!error)
        error = persistence_begin_serving(persistence);
    if (error) {
        fail_start(service, error);
        return;
    }
    service->started = true;
    log_info("version " PACKAGE_VERSION " is listening on %s", service->listener.path);
    notify_ready(service, "", "");
    if (service->line->ready_fd >= 0)
        write_ready_fd(service->line);
    reload_if_due(service);
}

static void continue_start(struct service *service, struct error *error)
{
    if (!error)
        error = executors_create(service->config, &service->server.worker_threads);
    if (error)
        fail_start(service, error);
    else
        persistence_load_plugins(&service->persistence, finish_start);
}

static void plugins_changed(struct configured_plugins *configured, struct error *error)
{
    struct service *service = container_of(configured, struct service, configured);
    if (service->started)
        finish_reload(service, error);
    else
        continue_start(service, error);
    reload_if_due(service);
}

static void signalled(evutil_socket_t number, short what, void *context)
{
    (void)what;
    struct service *service = context;
    if (number == SIGHUP) {
        service->reload_is_due = true;
        reload_if_due(service);
    } else if (service->stopping) {
        service->drain.is_cut_short = true;
    } else {
        begin_stop(service, EXIT_SUCCESS);
    }
}

static void mask_signals(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(signal_numbers); i++)
        sigaddset(&signals, signal_numbers[i]);
    pthread_sigmask(how, &signals, NULL);
}

static bool add_events(struct service *service)
{
    struct event_base *loop = service->server.loop;
    for (size_t i = 0; i < G_N_ELEMENTS(signal_numbers); i++) {
        service->signals[i] = evsignal_new(loop, signal_numbers[i], signalled, service);
        if (!service->signals[i] || event_add(service->signals[i], NULL) < 0)
            return false;
    }
    mask_signals(SIG_UNBLOCK);
    return manager_start_keepalive(&service->manager, loop) &&
           configured_plugins_init(&service->configured, &service->server, plugins_changed);
}

static void remove_events(struct service *service)
{
    /* Without its event, a second signal would kill a daemon that has all but stopped. */
    mask_signals(SIG_BLOCK);
    for (size_t i = 0; i < G_N_ELEMENTS(signal_numbers); i++) {
        if (service->signals[i])
            event_free(service->signals[i]);
        (void)signal(signal_numbers[i], SIG_IGN); /* a plugin may have left a thread behind */
    }
    manager_stop_keepalive(&service->manager);
}

static void serve(struct service *service)
{
    struct error *error = persistence_restore(&service->persistence, &service->server);
    if (error) {
        fail_start(service, error);
    } else if (add_events(service)) {
        configured_plugins_change(&service->configured, service->config->plugins);
        event_base_dispatch(service->server.loop);
    }
    if (!service->stopping) {
        log_error("the event loop failed");
        begin_stop(service, EXIT_FAILURE);
    }
}

/* Stopping */

static void tell_wrapper(const struct service *service, enum private_news news)
{
    if (service->line->is_private && service->started)
        (void)!write(service->line->ready_fd, &(char){(char)news}, 1);
}

/* Returns whether all jobs have finished. */
static bool drain(struct service *service)
{
    service->drain.server = &service->server;
    service->drain.time = service->config->drain;
    service->drain.is_private = service->line->is_private;
    log_info("stopping");
    manager_notify(MANAGER_STOPPING, "Stopping");
    manager_extend_timeout(service->config->drain + server_stop_time(&service->server));
    service->server.is_draining = true;
    server_finish_disconnected(&service->server);
    uint64_t left = drain_count(&service->drain);
    if (left > 0)
        tell_wrapper(service, PRIVATE_AT_RISK);
    listening_socket_yield(&service->listener);
    bool have_finished = drain_run(&service->drain, left);
    manager_notify(MANAGER_STATUS, "Stopping");
    return have_finished;
}

static void stop(struct service *service)
{
    struct server *server = &service->server;
    bool have_finished = service->status == EXIT_SUCCESS && drain(service);
    listening_socket_close(&service->listener);
    bool have_ended = server_end_jobs(server);
    if (service->started && !persistence_save(&service->persistence, service->line->is_private))
        service->status = EXIT_FAILURE;
    else if (have_finished)
        tell_wrapper(service, PRIVATE_SAFE);
    if (service->line->is_private)
        close(service->line->ready_fd);
    persistence_deinit(&service->persistence);
    if (!have_ended)
        _exit(EXIT_FAILURE);
    server_stop(server);
    remove_events(service);
    if (!server_deinit(server))
        _exit(service->status);
}

static void run_server(struct service *service)
{
    set_limits(service->config);
    watchdog_report_crashes();
    if (service->line->ready_fd >= 0)
        fcntl(service->line->ready_fd, F_SETFD, FD_CLOEXEC);
    struct error *error = server_init(&service->server, &service->config->server, NULL);
    if (error)
        log_failure(error);
    else
        serve(service);
    stop(service);
}

/*
 * This comes first, so that a daemon that cannot have the directory does not take the socket from
 * one that drains.
 */
static bool open_state_dir(struct service *service)
{
    struct error *error = persistence_open(&service->persistence, service->config->state_dir);
    if (!error)
        return true;
    report_failure(error);
    return false;
}

/* Returns false after logging the error, if there is one. */
static bool check_or_log(struct error *error)
{
    if (!error)
        return true;
    log_failure(error);
    return false;
}

int service_run(const struct command_line *line)
{
    /*
     * The signals are blocked until they have their events. Threads that start meanwhile keep them
     * blocked, so Linux gives them to this thread, and not to a kernel's.
     */
    mask_signals(SIG_BLOCK);
    struct error *error = NULL;
    struct service service = {
        .line = line,
        .config = command_line_configure(line, &error),
        .listener.socket = -1,
        .status = EXIT_FAILURE,
    };
    if (!service.config) {
        report_failure(error);
        return EXIT_USAGE;
    }
    if (!store_is_supported())
        log_error("the store needs a jemalloc that was built without --disable-cache-oblivious");
    else if (check_or_log(manager_init(&service.manager)) && open_state_dir(&service) &&
             check_or_log(
                 listening_socket_init(&service.listener, service.manager.socket, service.config)))
        run_server(&service);
    listening_socket_close(&service.listener);
    persistence_deinit(&service.persistence);
    config_free(service.next);
    config_free(service.config);
    return service.status;
}
