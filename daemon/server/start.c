#include "daemon/server/start.h"

#include "daemon/base/clock.h"
#include "daemon/io/event/event_loop.h"
#include "daemon/io/event/wait.h"
#include "daemon/runtime/slab/slab.h"
#include "daemon/server/admit/ring_poller.h"
#include "daemon/server/dispatch.h"
#include "daemon/server/requests/debug_barrier.h"
#include "daemon/server/session/offloading.h"
#include "daemon/server/support/grace.h"
#include "daemon/server/support/log.h"
#include "daemon/store/heap.h"
#include "daemon/workers/executors.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

const struct server_options server_defaults = {
    .blocking_threads = 16,
    .long_step = 10 * NS_PER_SECOND,
    .timeouts = {.start = 60 * NS_PER_SECOND, .grace = 5 * NS_PER_SECOND},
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
                                 const struct future_spec *from)
{
    return wait_for_time(&server_of(services)->io, nanoseconds, *from);
}

static struct error *place(struct services *services, struct placement *placement,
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
    return account_start_bulk(container_of(user, struct account, user), item, size);
}

static bool is_deterministic(struct services *services, struct placement placement)
{
    return atomic_load(
               &server_of(services)->worker_threads.executor_slots[placement.executor].executor)
        ->steps_singly;
}

static unsigned count_workers(struct services *services, struct placement placement)
{
    return server_of(services)->worker_threads.executor_slots[placement.executor].workers;
}

static void late_error(struct services *services, const struct error *error)
{
    /* A kernel that the stop has canceled may still meet a frozen store. */
    if (error->code == -ENOSPC && atomic_load(&server_of(services)->is_ending_jobs))
        return;
    atomic_fetch_add(&server_of(services)->late_errors, 1);
    log_about(LOG_WARNING, &(struct log_subject){.job = error->origin, .kernel = error->kernel},
              "late error from %016" PRIx64 "%s%s, whose outcome was already final: %s",
              error->origin, *error->kernel ? " in " : "", error->kernel, error->message);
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

/*
 * Punches out the pages that processes have touched outside any value. A faulty kernel fills such
 * holes at gigabytes a second, and the pages would outlast its host.
 */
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
    if (!loop || !(server->debug_barrier = debug_barrier_new(server)) ||
        !(server->ring_poller = ring_poller_new(loop, server->debug_barrier->went_idle)) ||
        !trimmer_init(&server->trimmer, loop, release_memory) ||
        !trimmer_add_poll(&server->trimmer, sweep_stores) || !offloading_init(server))
        return false;
    server->remote = (struct remote){
        .loop = loop,
        .timeouts = &server->options->timeouts,
        .worker_threads = &server->worker_threads,
        .ingress = &server->ring_poller->ingress,
        .store_of = store_of,
        .closer_of = closer_of,
        .share_of = share_of,
        .warn = warn_of_plugin,
    };
    return remote_init(&server->remote) &&
           watchdog_init(&server->watchdog, &server->remote, &server->options->long_step,
                         &server->trimmer);
}

static struct error *start_workers(struct server *server, struct executor *test_executor)
{
    const struct server_options *options = server->options;
    struct worker_threads *worker_threads = &server->worker_threads;
    struct error *error =
        worker_threads_init(worker_threads, &options->plan, options->blocking_threads,
                            &server->ring_poller->ingress, test_executor);
    if (error)
        return error;
    worker_threads->grown = &server->remote.threads_added;
    server->executor = worker_threads->executor_slots[SCHEDULER_DEFAULT].executor;
    server->remote.executor = server->executor;

    return NULL;
}

struct error *server_init(struct server *server, const struct server_options *options,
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
    dispatch_init();
    if (!start_events(server))
        return error_from_errno(-ENOMEM, "cannot start the event loop");
    struct error *error = start_workers(server, executor);
    if (error)
        return error_prefix(error, "cannot start the workers: ");
    io_init(&server->io, server->loop, server->executor);
    account_get(server, geteuid(), &error);
    return error_prefix(error, "cannot start the store: ");
}
