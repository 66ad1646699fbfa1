#include "daemon/server/server.h"

#include "daemon/core/clock.h"
#include "daemon/core/names.h"
#include "daemon/core/registry.h"
#include "daemon/core/slab.h"
#include "daemon/core/worker.h"
#include "daemon/server/door.h"
#include "daemon/server/grace.h"
#include "daemon/server/log.h"
#include "daemon/server/timers.h"

#include <event2/thread.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    STOP_SECONDS = 5
};

const struct server_options server_defaults = {
    .socket_mode = 0600,
    .long_step = 10 * NS_PER_SECOND,
    .patience = {.start = 60 * NS_PER_SECOND, .grace = 5 * NS_PER_SECOND},
    .ready_fd = -1,
};

static struct server *server_of(struct services *services)
{
    return container_of(services, struct server, services);
}

static int start_timer(struct services *services, struct outcome *outcome, uint64_t nanoseconds)
{
    return grace_after_timeout(&server_of(services)->fence, outcome, nanoseconds);
}

static int start_alarm(struct services *services, struct outcome *outcome, uint64_t nanoseconds)
{
    struct server *server = server_of(services);
    return timer_finish_after(server->loop, server->executor, outcome, nanoseconds);
}

static void late_error(struct services *services, const struct fault *fault)
{
    atomic_fetch_add(&server_of(services)->late_errors, 1);
    log_line("late error from %016" PRIx64 "%s%s, whose outcome was already final: %s",
             fault->origin, *fault->kernel ? " in " : "", fault->kernel, fault->message);
}

int server_user(struct server *server, uint32_t uid, struct user **found)
{
    struct user *user = LIST_FIRST(&server->users);
    while (user && user->domain.uid != uid)
        user = LIST_NEXT(user, link);
    if (!user) {
        user = aligned_alloc(alignof(struct user), sizeof *user);
        int error = user ? store_new(limit_of(USER_STORE), &user->store) : -ENOMEM;
        if (error) {
            free(user);
            return error;
        }
        user->sessions = user->finished_before = 0;
        domain_init(&user->domain, uid, store_storage(user->store), &server->executor->scheduler,
                    &server->services);
        LIST_INSERT_HEAD(&server->users, user, link);
    }
    *found = user;
    return 0;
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

static void signalled(evutil_socket_t number, short what, void *loop)
{
    (void)number, (void)what;
    event_base_loopbreak(loop);
}

static struct event_base *loop_new(void)
{
    struct event_config *config = evthread_use_pthreads() == 0 ? event_config_new() : NULL;
    if (!config)
        return NULL;
    /* With the default, coarse and cached clock, a job could time out early. */
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
    struct event_base *loop = event_base_new_with_config(config);
    event_config_free(config);
    return loop;
}

static int store_fd_of(struct domain *domain)
{
    return store_fd(container_of(domain, struct user, domain)->store);
}

static int start_events(struct server *server)
{
    static const int stop_signals[] = {SIGTERM, SIGINT};
    struct event_base *loop = server->loop = loop_new();
    if (!loop || lockstep_init(&server->lockstep, loop) < 0 ||
        rings_init(&server->rings, loop, server->lockstep.ran_dry) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < 2; i++) {
        server->signals[i] = evsignal_new(loop, stop_signals[i], signalled, loop);
        if (!server->signals[i] || event_add(server->signals[i], NULL) < 0)
            return -ENOMEM;
    }
    server->fence = (struct fence){
        .loop = loop,
        .patience = &server->options->patience,
        .store_fd = store_fd_of,
        .log = log_line,
    };
    int error = watchdog_init(&server->watchdog, loop, &server->options->long_step);
    return error ? error : fence_init(&server->fence);
}

static void mask_stop_signals(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(how, &signals, NULL);
}

static int start_workers(struct server *server)
{
    const struct server_options *options = server->options;
    struct feed *feed = &server->rings.feed;
    /* They inherit this, so that no signal interrupts a kernel's system call. */
    mask_stop_signals(SIG_BLOCK);
    int error = options->debug ? debug_executor_new(options->seed, feed, &server->executor)
                               : pool_new(options->workers, feed, &server->executor);
    mask_stop_signals(SIG_UNBLOCK);
    return error;
}

int server_init(struct server *server, const struct server_options *options,
                struct executor *executor)
{
    *server = (struct server){
        .options = options,
        .executor = executor,
        .services = {start_timer, start_alarm, late_error},
        .started = now_ns(),
    };
    ids_start_at(clock_ns(CLOCK_REALTIME));
    slab_thread_init();
    struct user *user;
    const char *what = "the event loop";
    int error = start_events(server);
    if (!error && !executor) {
        what = "the workers";
        error = start_workers(server);
    }
    server->lockstep.executor = server->fence.executor = server->executor;
    if (!error) {
        what = "the store";
        error = server_user(server, geteuid(), &user);
    }
    if (error)
        log_line("cannot start %s: %s", what, error_text(error));
    return error;
}

static int serve(struct server *server)
{
    if (listener_open(&server->listener, server->options->socket, server->options->socket_mode) < 0)
        return -1;
    struct door door;
    int result = door_open(&door, server);
    int ready = server->options->ready_fd;
    if (result == 0 && ready >= 0) {
        if (write(ready, "\n", 1) < 0)
            log_line("cannot write to the ready descriptor: %s", error_text(-errno));
        close(ready);
    }
    if (result == 0)
        result = event_base_dispatch(server->loop);
    if (result < 0)
        log_line("the event loop failed");
    door_close(&door);
    listener_close(&server->listener);
    return result;
}

static void cancel_everything(struct server *server)
{
    struct session *session;
    struct user *user;
    /* Clients learn that the daemon has gone, and nothing of what its stopping does to jobs. */
    LIST_FOREACH (session, &server->sessions, link)
        atomic_store(&session->channel.silent, true);
    LIST_FOREACH (user, &server->users, link)
        store_freeze(user->store);
    LIST_FOREACH (session, &server->sessions, link)
        session_close(session);
    LIST_FOREACH (user, &server->users, link)
        registry_cancel_jobs_of(&user->domain.keeper, "the daemon is stopping");
    defer_run();
}

/* A trusted kernel that does not return cannot be stopped, and its thread cannot be joined. */
static void wait_for_jobs(struct server *server)
{
    static const struct timeval glance = {.tv_usec = 1000};
    uint64_t last_grace = now_ns() + server->options->patience.grace;
    uint64_t deadline = now_ns() + STOP_SECONDS * NS_PER_SECOND;
    if (server->fence.host_count > 0)
        deadline += server->options->patience.grace;
    for (;;) {
        uint64_t unfinished;
        uint64_t finished;
        executor_let_run(server->executor);
        server_count_jobs(server, NULL, &unfinished, &finished);
        if (unfinished == 0 && LIST_EMPTY(&server->sessions))
            return;
        if (now_ns() > last_grace && !server->fence.stopping)
            fence_stop(&server->fence);
        if (now_ns() > deadline) {
            log_line("exiting with %" PRIu64 " jobs that did not stop within %d seconds",
                     unfinished, STOP_SECONDS);
            _exit(EXIT_FAILURE);
        }
        event_base_loopexit(server->loop, &glance);
        event_base_dispatch(server->loop);
    }
}

static void forget_record(struct job *job, void *domain)
{
    if (job->outcome.uid == ((struct domain *)domain)->uid)
        registry_forget(domain, job);
}

static void user_free(struct user *user)
{
    registry_visit(forget_record, &user->domain);
    names_clear(&user->domain);
    defer_run();
    domain_deinit(&user->domain);
    store_free(user->store);
    free(user);
}

void server_deinit(struct server *server)
{
    if (server->executor) {
        cancel_everything(server);
        wait_for_jobs(server);
        server->executor->free(server->executor);
        server->fence.executor = NULL;
        event_base_loop(server->loop, EVLOOP_NONBLOCK); /* frees the last jobs' timers */
    }
    watchdog_deinit(&server->watchdog);
    shelf_clear(&server->kept_plugins);
    defer_run();
    fence_deinit(&server->fence);
    for (struct user *user = LIST_FIRST(&server->users), *next; user; user = next) {
        next = LIST_NEXT(user, link);
        user_free(user);
    }
    /* Without its event, a second signal would kill a daemon that has all but stopped. */
    mask_stop_signals(SIG_BLOCK);
    for (size_t i = 0; i < 2; i++)
        if (server->signals[i])
            event_free(server->signals[i]);
    rings_deinit(&server->rings);
    lockstep_deinit(&server->lockstep);
    if (server->loop)
        event_base_free(server->loop);
    libevent_global_shutdown();
    slab_thread_deinit();
}

int server_run(const struct server_options *options)
{
    struct server server;
    watchdog_report_crashes();
    bool served = server_init(&server, options, NULL) == 0 && serve(&server) == 0;
    server_deinit(&server);
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
