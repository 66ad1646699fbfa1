#include "daemon/server/server.h"

#include "daemon/core/clock.h"
#include "daemon/core/names.h"
#include "daemon/core/pause.h"
#include "daemon/core/registry.h"
#include "daemon/core/slab.h"
#include "daemon/core/worker.h"
#include "daemon/io/aside.h"
#include "daemon/io/event_loop.h"
#include "daemon/io/queue.h"
#include "daemon/io/wait.h"
#include "daemon/server/grace.h"
#include "daemon/server/log.h"
#include "daemon/server/offloading.h"
#include "daemon/server/unseen.h"
#include "daemon/store/heap.h"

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

static int start_timer(struct services *services, struct outcome *outcome, uint64_t nanoseconds)
{
    return grace_after_timeout(&server_of(services)->fence, outcome, nanoseconds);
}

static struct outcome *new_timer(struct services *services, uint64_t nanoseconds,
                                 const struct provenance *from)
{
    return wait_for_time(&server_of(services)->io, nanoseconds, *from);
}

static struct refusal place(struct services *services, struct place *place, const char *executor,
                            size_t size, uint32_t node_plus_one)
{
    return crew_place(&server_of(services)->crew, place, executor, size, node_plus_one);
}

static void unplace(struct services *services, struct place place)
{
    crew_unplace(&server_of(services)->crew, place);
}

static bool start_bulk(struct domain *domain, struct workqueue_item *item, size_t size)
{
    return offloading_start_bulk(container_of(domain, struct user, domain), item, size);
}

static bool is_deterministic(struct services *services, struct place place)
{
    return atomic_load(&server_of(services)->crew.posts[place.executor].executor)->steps_singly;
}

static unsigned count_workers(struct services *services, struct place place)
{
    return server_of(services)->crew.posts[place.executor].workers;
}

static void late_error(struct services *services, const struct fault *fault)
{
    if (fault->code == -ENOSPC && atomic_load(&server_of(services)->is_frozen))
        return;
    atomic_fetch_add(&server_of(services)->late_errors, 1);
    log_about(LOG_WARNING, &(struct log_subject){.job = fault->origin, .kernel = fault->kernel},
              "late error from %016" PRIx64 "%s%s, whose outcome was already final: %s",
              fault->origin, *fault->kernel ? " in " : "", fault->kernel, fault->message);
}

struct user *server_find_user(struct server *server, uint32_t uid)
{
    struct user *user = LIST_FIRST(&server->users);
    while (user && user->domain.uid != uid)
        user = LIST_NEXT(user, link);
    return user;
}

static void user_discard(struct user *user)
{
    if (!user)
        return;
    offloading_remove_user(user);
    loop_share_deinit(&user->share);
    inheritance_deinit(user);
    free(user);
}

/* With its events alone. NULL without memory. */
static struct user *user_alloc(struct server *server)
{
    struct user *user = aligned_alloc(alignof(struct user), sizeof *user);
    if (!user)
        return NULL;
    *user = (struct user){0};
    if (offloading_add_user(server, user) == 0 &&
        loop_share_init(&user->share, server->loop) == 0 &&
        inheritance_init(user, server->loop) == 0)
        return user;
    user_discard(user);
    return NULL;
}

int server_user(struct server *server, uint32_t uid, struct user **found)
{
    struct user *user = server_find_user(server, uid);
    if (!user) {
        user = user_alloc(server);
        unsigned nodes = server->crew.topology.node_count;
        int error = user ? store_new(limit_of(USER_STORE), nodes, &user->store) : -ENOMEM;
        if (error) {
            user_discard(user);
            return error;
        }
        user->sessions = user->finished_before = 0;
        user->files = (struct file_count){0};
        user->bin = (struct bin){.loop = server->loop};
        credit_pool_init(&user->credit, user->store);
        domain_init(&user->domain, uid, store_storage(user->store), &server->services);
        LIST_INSERT_HEAD(&server->users, user, link);
    }
    *found = user;
    return 0;
}

static int bind_pages(const struct node_binding *binding, void *pages, size_t size)
{
    return topology_bind(binding->context, pages, size, binding->index);
}

int server_bind_value(struct user *user, struct value *value, uint32_t node)
{
    const struct topology *topology = &user->server->crew.topology;
    int index = topology_find_node(topology, node);
    if (index < 0)
        return -ENODEV;
    int error = store_prepare_node(user->store, (unsigned)index + 1,
                                   (struct node_binding){bind_pages, topology, (unsigned)index});
    if (!error)
        value->node = (uint8_t)(index + 1);
    return error;
}

void server_remove_session(struct session *session)
{
    session->user->finished_before += atomic_load(&session->owner.finished);
    LIST_REMOVE(session, link);
}

static void count_owner(struct owner *owner, uint64_t *unfinished, uint64_t *finished)
{
    *unfinished += owner_unfinished(owner);
    *finished += atomic_load(&owner->finished);
}

void server_count_jobs(struct server *server, const struct user *only, uint64_t *unfinished,
                       uint64_t *finished)
{
    struct session *session;
    struct user *user;
    workers_collect_tallies();
    *unfinished = *finished = 0;
    LIST_FOREACH (session, &server->sessions, link)
        if (!only || session->user == only)
            count_owner(&session->owner, unfinished, finished);
    LIST_FOREACH (user, &server->users, link) {
        if (!only || user == only) {
            *finished += user->finished_before;
            count_owner(&user->domain.keeper, unfinished, finished);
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

static struct store *store_of(struct domain *domain)
{
    return container_of(domain, struct user, domain)->store;
}

static struct bin *bin_of(struct domain *domain)
{
    return &container_of(domain, struct user, domain)->bin;
}

static struct loop_share *share_of(struct domain *domain)
{
    return &container_of(domain, struct user, domain)->share;
}

/* A kernel that runs wild fills holes at gigabytes a second, which would outlast its host. */
static void sweep_stores(struct trimmer *trimmer)
{
    struct user *user;
    LIST_FOREACH (user, &container_of(trimmer, struct server, trimmer)->users, link)
        store_sweep(user->store);
}

static void release_memory(struct trimmer *trimmer, bool all)
{
    struct user *user;
    LIST_FOREACH (user, &container_of(trimmer, struct server, trimmer)->users, link)
        store_trim(user->store);
    heap_release(all);
}

static int start_events(struct server *server)
{
    struct event_base *loop = server->loop = server->bin.loop = event_loop_new(log_for_libevent);
    if (!loop || lockstep_init(&server->lockstep, loop) < 0 ||
        rings_init(&server->rings, loop, server->lockstep.ran_dry) < 0 ||
        trimmer_init(&server->trimmer, loop, release_memory) < 0 ||
        trimmer_add_glance(&server->trimmer, sweep_stores) < 0 || offloading_init(server) < 0)
        return -ENOMEM;
    server->fence = (struct fence){
        .loop = loop,
        .patience = &server->options->patience,
        .crew = &server->crew,
        .feed = &server->rings.feed,
        .store_of = store_of,
        .bin_of = bin_of,
        .share_of = share_of,
        .warn = warn_of_plugin,
    };
    int error = fence_init(&server->fence);
    return error ? error
                 : watchdog_init(&server->watchdog, &server->fence, &server->options->long_step,
                                 &server->trimmer);
}

static int start_workers(struct server *server, struct executor *stand_in)
{
    const struct server_options *options = server->options;
    struct crew *crew = &server->crew;
    int error =
        crew_init(crew, &options->plan, options->blocking_threads, &server->rings.feed, stand_in);
    if (error)
        return error;
    crew->grown = &server->fence.crew_grown;
    server->executor = crew->posts[SCHEDULER_DEFAULT].executor;
    server->lockstep.executor = server->fence.executor = server->executor;

    return 0;
}

int server_init(struct server *server, const struct server_options *options,
                struct executor *executor)
{
    *server = (struct server){
        .options = options,
        .services = {start_timer, new_timer, place, unplace, count_workers, late_error, start_bulk,
                     is_deterministic, .is_host = false},
        .started = now_ns(),
    };
    ids_start_at(clock_ns(CLOCK_REALTIME));
    slab_thread_init();
    struct user *user;
    const char *what = "the event loop";
    int error = start_events(server);
    if (!error) {
        what = "the workers";
        error = start_workers(server, executor);
    }
    if (!error) {
        io_init(&server->io, server->loop, server->executor);
        what = "the store";
        error = server_user(server, geteuid(), &user);
    }
    if (error)
        log_error("cannot start %s: %s", what, error_text(error));
    return error;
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
    fence_tell_pause(&server->fence);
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
    const struct user *user = LIST_FIRST(&server->users);
    while (user && user->sessions == 0)
        user = LIST_NEXT(user, link);
    return user;
}

/* A frozen store gives no memory, and a job that ran on would end with a false ENOSPC. */
static void cancel_before_freezing(struct server *server)
{
    struct user *user;
    struct session *session;
    atomic_store(&server->is_frozen, true);
    LIST_FOREACH (user, &server->users, link)
        registry_cancel_jobs_of(&user->domain.keeper, false);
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
    struct user *user;
    /* Clients learn that the daemon has gone, and nothing of what its stopping does to jobs. */
    LIST_FOREACH (session, &server->sessions, link) {
        if (!session->is_closing)
            session->ends_with_daemon = true;
        atomic_store(&session->channel.silent, true);
    }
    cancel_before_freezing(server);
    LIST_FOREACH (user, &server->users, link)
        store_freeze(user->store);
    LIST_FOREACH (session, &server->sessions, link)
        session_close(session);
    /* Those of large users close on their threads, and no paused job of theirs may run first. */
    uint64_t deadline = now_ns() + STOP_SECONDS * NS_PER_SECOND;
    while (has_open_sessions(server) && now_ns() < deadline)
        run_loop_for(server, NS_PER_SECOND / 1000);
    LIST_FOREACH (user, &server->users, link)
        registry_cancel_jobs_of(&user->domain.keeper, false);
    pause_end();
    defer_run();
    executor_let_run(server->executor);
}

/* A trusted kernel that does not return cannot be stopped, and its thread cannot be joined. */
static bool wait_for_jobs(struct server *server)
{
    uint64_t grace = server->options->patience.grace;
    uint64_t allowed = STOP_SECONDS * NS_PER_SECOND + (server->fence.host_count > 0 ? grace : 0);
    for (uint64_t start = now_ns();; server_run_for(server, NS_PER_SECOND / 1000)) {
        if (now_ns() - start > NS_PER_SECOND)
            io_queues_abandon();
        uint64_t unfinished;
        uint64_t finished;
        server_count_jobs(server, NULL, &unfinished, &finished);
        if (unfinished == 0 && LIST_EMPTY(&server->sessions) && offloading_is_idle(server) &&
            atomic_load(&server->fence.loan_count) == 0)
            return true;
        if (now_ns() - start > grace && !server->fence.stopping)
            fence_stop(&server->fence);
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

static void forget_record(struct job *job, void *domain)
{
    if (job->outcome.uid == ((struct domain *)domain)->uid)
        unseen_forget(job);
}

static void user_free(struct user *user)
{
    registry_visit(forget_record, &user->domain);
    names_clear(&user->domain);
    defer_run();
    domain_deinit(&user->domain);
    store_free(user->store);
    bin_deinit(&user->bin);
    user_discard(user);
}

void server_stop(struct server *server)
{
    offloading_stop(server);
    crew_stop(&server->crew);
    server->fence.executor = NULL;
    if (server->loop)
        event_base_loop(server->loop, EVLOOP_NONBLOCK); /* frees the last jobs' timers */
    io_deinit(&server->io);
    watchdog_deinit(&server->watchdog);
    shelf_clear(&server->kept_plugins);
    defer_run();
    fence_deinit(&server->fence);
    asides_end(); /* those that close the launchers' sockets */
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
    for (struct user *user = LIST_FIRST(&server->users), *next; user; user = next) {
        next = LIST_NEXT(user, link);
        user_free(user);
    }
    bin_deinit(&server->bin);
    crew_deinit(&server->crew);
    trimmer_deinit(&server->trimmer);
    rings_deinit(&server->rings);
    lockstep_deinit(&server->lockstep);
    if (server->loop)
        event_base_free(server->loop);
    libevent_global_shutdown();
    slab_thread_deinit();
    return true;
}
