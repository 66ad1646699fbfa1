#include "daemon/server/server.h"

#include "daemon/base/clock.h"
#include "daemon/base/slab.h"
#include "daemon/inspect/pause.h"
#include "daemon/inspect/search.h"
#include "daemon/io/event/event_loop.h"
#include "daemon/io/event/helper_thread.h"
#include "daemon/io/event/wait.h"
#include "daemon/io/file/queue.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/user/names.h"
#include "daemon/server/grace.h"
#include "daemon/server/log.h"
#include "daemon/server/offloading.h"
#include "daemon/server/unseen.h"
#include "daemon/store/heap.h"
#include "daemon/workers/executors.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    STOP_SECONDS = 5
};

const struct server_options server_defaults = {
    .blocking_threads = 16,
    .long_step = 10 * NS_PER_SECOND,
    .patience = {.start = 60 * NS_PER_SECOND, .grace = 5 * NS_PER_SECOND},
};

static struct server *server_of(struct services *services)
{
    return container_of(services, struct server, services);
}

static bool start_timer(struct services *services, struct outcome *outcome, uint64_t nanoseconds)
{
    return grace_after_timeout(&server_of(services)->remote, outcome, nanoseconds);
}

static struct outcome *new_timer(struct services *services, uint64_t nanoseconds,
                                 const struct provenance *from)
{
    return wait_for_time(&server_of(services)->io, nanoseconds, *from);
}

static struct error *placement(struct services *services, struct placement *placement,
                               const char *executor, size_t size, uint32_t node_plus_one)
{
    return worker_threads_place(&server_of(services)->worker_threads, placement, executor, size,
                                node_plus_one);
}

static void unplace(struct services *services, struct placement placement)
{
    worker_threads_unplace(&server_of(services)->worker_threads, placement);
}

static bool start_bulk(struct user *user, struct workqueue_item *item, size_t size)
{
    return offloading_start_bulk(container_of(user, struct account, user), item, size);
}

static bool is_deterministic(struct services *services, struct placement placement)
{
    return atomic_load(&server_of(services)->worker_threads.posts[placement.executor].executor)
        ->steps_singly;
}

static unsigned count_workers(struct services *services, struct placement placement)
{
    return server_of(services)->worker_threads.posts[placement.executor].workers;
}

static void late_error(struct services *services, const struct error *error)
{
    if (error->code == -ENOSPC && atomic_load(&server_of(services)->is_frozen))
        return;
    atomic_fetch_add(&server_of(services)->late_errors, 1);
    log_about(LOG_WARNING, &(struct log_subject){.job = error->origin, .kernel = error->kernel},
              "late error from %016" PRIx64 "%s%s, whose outcome was already final: %s",
              error->origin, *error->kernel ? " in " : "", error->kernel, error->message);
}

struct account *server_find_account(struct server *server, uint32_t uid)
{
    struct account *account = LIST_FIRST(&server->accounts);
    while (account && account->user.uid != uid)
        account = LIST_NEXT(account, link);
    return account;
}

static void user_discard(struct account *account)
{
    if (!account)
        return;
    offloading_remove_user(account);
    loop_share_deinit(&account->share);
    inheritance_deinit(account);
    free(account);
}

/* With its events alone. NULL without memory. */
static struct account *user_alloc(struct server *server)
{
    struct account *account = aligned_alloc(alignof(struct account), sizeof *account);
    if (!account)
        return NULL;
    *account = (struct account){0};
    if (offloading_add_user(server, account) && loop_share_init(&account->share, server->loop) &&
        inheritance_init(account, server->loop))
        return account;
    user_discard(account);
    return NULL;
}

struct account *server_account(struct server *server, uint32_t uid, struct error **error)
{
    struct account *account = server_find_account(server, uid);
    if (account)
        return account;
    account = user_alloc(server);
    if (!account)
        return error_set(error, error_from_code(-ENOMEM));
    unsigned nodes = server->worker_threads.topology.node_count;
    account->store = store_new(limit_of(USER_STORE), nodes, error);
    if (!account->store) {
        user_discard(account);
        return NULL;
    }
    account->closer = (struct closer){.loop = server->loop};
    credit_pool_init(&account->credit, account->store);
    user_init(&account->user, uid, store_storage(account->store), &server->services);
    LIST_INSERT_HEAD(&server->accounts, account, link);
    return account;
}

static struct error *bind_pages(const struct node_binding *binding, void *pages, size_t size)
{
    return topology_bind(binding->context, pages, size, binding->index);
}

struct error *server_bind_value(struct account *account, struct value *value, uint32_t node)
{
    const struct topology *topology = &account->server->worker_threads.topology;
    int index = topology_find_node(topology, node);
    if (index < 0)
        return error_new(-ENODEV, "there is no NUMA node %u", node);
    struct error *error =
        store_prepare_node(account->store, (unsigned)index + 1,
                           (struct node_binding){bind_pages, topology, (unsigned)index});
    if (!error)
        value->node = (uint8_t)(index + 1);
    return error_prefix(error, "the daemon cannot bind memory to the NUMA node %u: ", node);
}

void server_remove_session(struct session *session)
{
    session->account->finished_before += atomic_load(&session->owner.finished);
    LIST_REMOVE(session, link);
}

static void count_owner(struct owner *owner, uint64_t *unfinished, uint64_t *finished)
{
    *unfinished += owner_unfinished(owner);
    *finished += atomic_load(&owner->finished);
}

void server_count_jobs(struct server *server, const struct account *only, uint64_t *unfinished,
                       uint64_t *finished)
{
    struct session *session;
    struct account *account;
    workers_report_completions();
    *unfinished = *finished = 0;
    LIST_FOREACH (session, &server->sessions, link)
        if (!only || session->account == only)
            count_owner(&session->owner, unfinished, finished);
    LIST_FOREACH (account, &server->accounts, link) {
        if (!only || account == only) {
            *finished += account->finished_before;
            count_owner(&account->user.detached, unfinished, finished);
        }
    }
}

__attribute__((format(printf, 2, 3))) static void warn_of_plugin(const char *plugin,
                                                                 const char *format, ...)
{
    char line[LOG_TEXT_MAX];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(line, sizeof line, format, values);
    va_end(values);
    log_formatted(format, &(struct log_subject){.plugin = plugin}, line);
}

static struct store *store_of(struct user *user)
{
    return container_of(user, struct account, user)->store;
}

static struct closer *closer_of(struct user *user)
{
    return &container_of(user, struct account, user)->closer;
}

static struct loop_share *share_of(struct user *user)
{
    return &container_of(user, struct account, user)->share;
}

/* A kernel that runs wild fills holes at gigabytes a second, which would outlast its host. */
static void sweep_stores(struct trimmer *trimmer)
{
    struct account *account;
    LIST_FOREACH (account, &container_of(trimmer, struct server, trimmer)->accounts, link)
        store_sweep(account->store);
}

static void release_memory(struct trimmer *trimmer, bool all)
{
    struct account *account;
    LIST_FOREACH (account, &container_of(trimmer, struct server, trimmer)->accounts, link)
        store_trim(account->store);
    heap_release(all);
}

static bool start_events(struct server *server)
{
    struct event_base *loop = server->loop = server->closer.loop = event_loop_new(log_for_libevent);
    if (!loop || !lockstep_init(&server->lockstep, loop) ||
        !rings_init(&server->rings, loop, server->lockstep.ran_dry) ||
        !trimmer_init(&server->trimmer, loop, release_memory) ||
        !trimmer_add_poll(&server->trimmer, sweep_stores) || !offloading_init(server))
        return false;
    server->remote = (struct remote){
        .loop = loop,
        .patience = &server->options->patience,
        .worker_threads = &server->worker_threads,
        .ingress = &server->rings.ingress,
        .store_of = store_of,
        .closer_of = closer_of,
        .share_of = share_of,
        .warn = warn_of_plugin,
    };
    return remote_init(&server->remote) &&
           watchdog_init(&server->watchdog, &server->remote, &server->options->long_step,
                         &server->trimmer);
}

static struct error *start_workers(struct server *server, struct executor *stand_in)
{
    const struct server_options *options = server->options;
    struct worker_threads *worker_threads = &server->worker_threads;
    struct error *error =
        worker_threads_init(worker_threads, &options->plan, options->blocking_threads,
                            &server->rings.ingress, stand_in);
    if (error)
        return error;
    worker_threads->grown = &server->remote.threads_added;
    server->executor = worker_threads->posts[SCHEDULER_DEFAULT].executor;
    server->lockstep.executor = server->remote.executor = server->executor;

    return NULL;
}

struct error *server_init(struct server *server, const struct server_options *options,
                          struct executor *executor)
{
    *server = (struct server){
        .options = options,
        .services = {start_timer, new_timer, placement, unplace, count_workers, late_error,
                     start_bulk, is_deterministic, .is_host = false},
        .started = now_ns(),
    };
    ids_start_at(clock_ns(CLOCK_REALTIME));
    slab_thread_init();
    if (!start_events(server))
        return error_from_errno(-ENOMEM, "cannot start the event loop");
    struct error *error = start_workers(server, executor);
    if (error)
        return error_prefix(error, "cannot start the workers: ");
    io_init(&server->io, server->loop, server->executor);
    server_account(server, geteuid(), &error);
    return error_prefix(error, "cannot start the store: ");
}

static void run_loop_for(struct server *server, uint64_t nanoseconds)
{
    struct timeval time = timeval_of(nanoseconds);
    event_base_loopexit(server->loop, &time);
    event_base_dispatch(server->loop);
}

void server_run_for(struct server *server, uint64_t nanoseconds)
{
    pause_end();
    remote_tell_pause(&server->remote);
    defer_run();
    executor_let_run(server->executor);
    run_loop_for(server, nanoseconds);
}

static bool has_deserted_sessions(const struct server *server)
{
    const struct session *session = LIST_FIRST(&server->sessions);
    while (session && (session->is_closing || !session_is_deserted(session)))
        session = LIST_NEXT(session, link);
    return session;
}

void server_finish_deserted(struct server *server)
{
    uint64_t deadline = now_ns() + STOP_SECONDS * NS_PER_SECOND;
    while (has_deserted_sessions(server) && now_ns() < deadline)
        run_loop_for(server, 0);
}

static bool has_open_sessions(const struct server *server)
{
    const struct account *account = LIST_FIRST(&server->accounts);
    while (account && meter_read(&account->sessions) == 0)
        account = LIST_NEXT(account, link);
    return account;
}

/* A frozen store gives no memory, and a job that ran on would end with a false ENOSPC. */
static void cancel_before_freezing(struct server *server)
{
    struct account *account;
    struct session *session;
    atomic_store(&server->is_frozen, true);
    LIST_FOREACH (account, &server->accounts, link)
        registry_cancel_jobs_of(&account->user.detached, false);
    LIST_FOREACH (session, &server->sessions, link) {
        if (!session->ends_with_daemon)
            continue;
        session_lock(session); /* workers still admit its ring */
        registry_cancel_jobs_of(&session->owner, false);
        session_unlock(session);
    }
    defer_run();
}

static void cancel_everything(struct server *server)
{
    struct session *session;
    struct account *account;
    /* Clients learn that the daemon has gone, and nothing of what its stopping does to jobs. */
    LIST_FOREACH (session, &server->sessions, link) {
        if (!session->is_closing)
            session->ends_with_daemon = true;
        atomic_store(&session->channel.silent, true);
    }
    cancel_before_freezing(server);
    LIST_FOREACH (account, &server->accounts, link)
        store_freeze(account->store);
    LIST_FOREACH (session, &server->sessions, link)
        session_close(session);
    /* Those of large users close on their threads, and no paused job of theirs may run first. */
    uint64_t deadline = now_ns() + STOP_SECONDS * NS_PER_SECOND;
    while (has_open_sessions(server) && now_ns() < deadline)
        run_loop_for(server, NS_PER_SECOND / 1000);
    LIST_FOREACH (account, &server->accounts, link)
        registry_cancel_jobs_of(&account->user.detached, false);
    pause_end();
    defer_run();
    executor_let_run(server->executor);
}

/* A trusted kernel that does not return cannot be stopped, and its thread cannot be joined. */
static bool wait_for_jobs(struct server *server)
{
    uint64_t grace = server->options->patience.grace;
    uint64_t allowed = STOP_SECONDS * NS_PER_SECOND + (server->remote.host_count > 0 ? grace : 0);
    for (uint64_t start = now_ns();; server_run_for(server, NS_PER_SECOND / 1000)) {
        if (now_ns() - start > NS_PER_SECOND)
            io_queues_abandon();
        uint64_t unfinished;
        uint64_t finished;
        server_count_jobs(server, NULL, &unfinished, &finished);
        if (unfinished == 0 && LIST_EMPTY(&server->sessions) && offloading_is_idle(server) &&
            atomic_load(&server->remote.loan_count) == 0)
            return true;
        if (now_ns() - start > grace && !server->remote.stopping)
            remote_stop(&server->remote);
        if (now_ns() - start <= allowed)
            continue;
        if (unfinished == 0 && workqueue_is_busy(&server->loader))
            log_error("exiting while a trusted plugin is still loading or unloading");
        else
            log_error("exiting with %" PRIu64 " job%s that did not stop within %g seconds",
                      unfinished, unfinished == 1 ? "" : "s", (double)allowed / NS_PER_SECOND);
        return false;
    }
}

bool server_end_jobs(struct server *server)
{
    if (!server->executor)
        return true;
    cancel_everything(server);
    return wait_for_jobs(server);
}

uint64_t server_stop_time(const struct server *server)
{
    /* One grace period is for kernels, and one for fini hooks. */
    return STOP_SECONDS * NS_PER_SECOND + 2 * server->options->patience.grace;
}

static void forget_record(struct job *job, void *user)
{
    if (job->outcome.uid == ((struct user *)user)->uid)
        error_unref(unseen_forget(job));
}

static void user_free(struct account *account)
{
    registry_visit(forget_record, &account->user);
    names_clear(&account->user);
    defer_run();
    meter_deinit(&account->sessions); /* but not the files, since a call on one may hang for ever */
    user_deinit(&account->user);
    store_free(account->store);
    closer_deinit(&account->closer);
    user_discard(account);
}

void server_stop(struct server *server)
{
    offloading_stop(server);
    worker_threads_stop(&server->worker_threads);
    server->remote.executor = NULL;
    if (server->loop)
        event_base_loop(server->loop, EVLOOP_NONBLOCK); /* frees the last jobs' timers */
    io_deinit(&server->io);
    watchdog_deinit(&server->watchdog);
    plugin_registry_clear(&server->kept_plugins);
    defer_run();
    remote_deinit(&server->remote);
    helper_threads_end(); /* those that close the launchers' sockets */
}

bool server_deinit(struct server *server)
{
    size_t hung = io_queues_abandon();
    if (hung > 0) { /* they may still use the store */
        log_line("exiting with %zu transfer%s that a file system has not let go of", hung,
                 hung == 1 ? "" : "s");
        return false;
    }
    total_forget_creditors();
    for (struct account *account = LIST_FIRST(&server->accounts), *next; account; account = next) {
        next = LIST_NEXT(account, link);
        user_free(account);
    }
    closer_deinit(&server->closer);
    worker_threads_deinit(&server->worker_threads);
    trimmer_deinit(&server->trimmer);
    rings_deinit(&server->rings);
    lockstep_deinit(&server->lockstep);
    if (server->loop)
        event_base_free(server->loop);
    libevent_global_shutdown();
    slab_thread_deinit();
    return true;
}
