#include "daemon/server/stop.h"

#include "daemon/base/clock.h"
#include "daemon/inspect/pause.h"
#include "daemon/inspect/search.h"
#include "daemon/io/event/helper_thread.h"
#include "daemon/io/file/queue.h"
#include "daemon/runtime/slab/slab.h"
#include "daemon/server/admit/ring_poller.h"
#include "daemon/server/requests/debug_barrier.h"
#include "daemon/server/session/offloading.h"
#include "daemon/server/session_close.h"
#include "daemon/server/support/log.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    STOP_SECONDS = 5
};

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

static bool has_disconnected_sessions(const struct server *server)
{
    const struct session *session = LIST_FIRST(&server->sessions);
    while (session && (session->is_closing || !session_is_disconnected(session)))
        session = LIST_NEXT(session, link);
    return session;
}

void server_finish_disconnected(struct server *server)
{
    uint64_t deadline = now_ns() + STOP_SECONDS * NS_PER_SECOND;
    while (has_disconnected_sessions(server) && now_ns() < deadline)
        run_loop_for(server, 0);
}

static bool has_open_sessions(const struct server *server)
{
    const struct account *account = LIST_FIRST(&server->accounts);
    while (account && meter_read(&account->sessions) == 0)
        account = LIST_NEXT(account, link);
    return account;
}

static void cancel_detached_jobs(struct server *server)
{
    struct account *account;
    LIST_FOREACH (account, &server->accounts, link)
        search_cancel_jobs_of(&account->user.detached, false);
}

/* Clients learn that the daemon has gone, and nothing of what its stopping does to their jobs. */
static void silence_sessions(struct server *server)
{
    struct session *session;
    LIST_FOREACH (session, &server->sessions, link) {
        if (!session->is_closing)
            session->ends_with_daemon = true;
        atomic_store(&session->channel.silent, true);
    }
}

/* Leaves out the sessions that were closing already, whose own end cancels their jobs. */
static void cancel_jobs(struct server *server)
{
    struct session *session;
    cancel_detached_jobs(server);
    LIST_FOREACH (session, &server->sessions, link) {
        if (!session->ends_with_daemon)
            continue;
        session_lock(session); /* workers still admit its ring */
        search_cancel_jobs_of(&session->owner, false);
        session_unlock(session);
    }
    defer_run();
}

/* Also waits for those of large users, which close on their threads. */
static void close_sessions(struct server *server)
{
    struct session *session;
    LIST_FOREACH (session, &server->sessions, link)
        session_close(session);
    uint64_t deadline = now_ns() + STOP_SECONDS * NS_PER_SECOND;
    while (has_open_sessions(server) && now_ns() < deadline)
        run_loop_for(server, NS_PER_SECOND / 1000);
}

/*
 * False if some do not end in time. A trusted kernel that does not return cannot be stopped, and
 * its thread cannot be joined.
 */
static bool wait_for_jobs(struct server *server)
{
    uint64_t grace = server->options->timeouts.grace;
    uint64_t allowed = STOP_SECONDS * NS_PER_SECOND + (server->remote.host_count > 0 ? grace : 0);
    for (uint64_t start = now_ns();; server_run_for(server, NS_PER_SECOND / 1000)) {
        if (now_ns() - start > NS_PER_SECOND)
            io_queues_abandon();
        uint64_t unfinished = sessions_count_jobs(server, NULL).unfinished;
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
    silence_sessions(server);
    atomic_store(&server->is_ending_jobs, true);

    /* A frozen store gives no memory, so a job that was not canceled would fail with ENOSPC. */
    cancel_jobs(server);
    struct account *account;
    LIST_FOREACH (account, &server->accounts, link)
        store_freeze(account->store);

    /* A pause ends only after this, so that no paused job runs before it is canceled. */
    close_sessions(server);
    cancel_detached_jobs(server);
    pause_end();
    defer_run();
    executor_let_run(server->executor);
    return wait_for_jobs(server);
}

uint64_t server_stop_time(const struct server *server)
{
    /* One grace period is for kernels, and one for fini hooks. */
    return STOP_SECONDS * NS_PER_SECOND + 2 * server->options->timeouts.grace;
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
        log_warning("exiting with %zu transfer%s that a file system has not let go of", hung,
                    hung == 1 ? "" : "s");
        return false;
    }
    total_forget_credit_sources();
    for (struct account *account = LIST_FIRST(&server->accounts), *next; account; account = next) {
        next = LIST_NEXT(account, link);
        account_free(account);
    }
    closer_deinit(&server->closer);
    worker_threads_deinit(&server->worker_threads);
    trimmer_deinit(&server->trimmer);
    ring_poller_free(server->ring_poller);
    debug_barrier_free(server->debug_barrier);
    if (server->loop)
        event_base_free(server->loop);
    libevent_global_shutdown();
    slab_thread_deinit();
    return true;
}
