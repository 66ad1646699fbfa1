#include "tests/fuzz/stage.h"

#include "daemon/inspect/pause.h"
#include "daemon/inspect/search.h"
#include "daemon/io/file/queue.h"
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/user/names.h"
#include "daemon/server/admit/ring_poller.h"
#include "daemon/server/session/offloading.h"
#include "daemon/server/session_open.h"
#include "daemon/server/start.h"
#include "tests/fuzz/input.h"

#include <glib.h>
#include <poll.h>
#include <sanitizer/asan_interface.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    STORE_SIZE = 1 << 20,
    GUARD = 64,
    DESCRIPTORS_SEEN = 64,
    ROUNDS_TO_STOP = 100,
};

static struct server server;
static struct account *account;
static GQueue ready;
static struct storage real_storage;
static int descriptors_at_start;
static bool lacked_room_for_a_guard;
static void (*wait_for_host)(void);

static void make_ready(struct scheduler *scheduler, struct task *task, enum readiness readiness)
{
    (void)scheduler, (void)readiness;
    g_queue_push_tail(&ready, task);
}

static void do_nothing(struct executor *executor)
{
    (void)executor;
}

static enum need needs_thread(struct executor *executor, bool is_occupied)
{
    (void)is_occupied;
    (void)executor;
    return ready.length > 1 ? NEED_AT_ONCE : ready.length > 0 ? NEED_SOON : NEED_NONE;
}

static struct executor executor = {
    .scheduler.ready = make_ready,
    .description = "fuzz",
    .needs_thread = needs_thread,
    .ingress_woke = do_nothing,
    .free = do_nothing,
};

/* ASan knows nothing of the store's blocks, so each gets a poisoned end. */
static void *guarded_alloc(struct storage *storage, size_t size, unsigned node,
                           struct error **error)
{
    char *block = real_storage.alloc(storage, size > STORE_SIZE ? size : size + GUARD, node, error);
    if (block)
        ASAN_POISON_MEMORY_REGION(block + size, GUARD);
    else if (store_prepaid > 0)
        lacked_room_for_a_guard = true;
    return block;
}

bool stage_lacked_room_for_a_guard(void)
{
    return lacked_room_for_a_guard;
}

static void guarded_free(struct storage *storage, void *block, size_t size)
{
    ASAN_UNPOISON_MEMORY_REGION((char *)block + size, GUARD);
    real_storage.free(storage, block, size + GUARD);
}

static bool guarded_fits(struct storage *storage, size_t size, size_t new_size)
{
    (void)storage;
    return size == new_size;
}

static int count_descriptors(void)
{
    struct pollfd entries[DESCRIPTORS_SEEN];
    for (int fd = 0; fd < DESCRIPTORS_SEEN; fd++)
        entries[fd] = (struct pollfd){.fd = fd};
    REQUIRE(poll(entries, DESCRIPTORS_SEEN, 0) >= 0);
    int count = 0;
    for (int fd = 0; fd < DESCRIPTORS_SEEN; fd++)
        count += !(entries[fd].revents & POLLNVAL);
    return count;
}

static void start(void)
{
    limit_set(USER_STORE, STORE_SIZE);
    REQUIRE(!server_init(&server, &server_defaults, &executor));
    schedulers[SCHEDULER_BLOCKING] = &executor.scheduler;
    account = account_get(&server, geteuid(), NULL);
    REQUIRE(account);
    struct storage *storage = store_storage(account->store);
    real_storage.alloc = storage->alloc;
    real_storage.free = storage->free;
    storage->alloc = guarded_alloc;
    storage->free = guarded_free;
    storage->fits = guarded_fits;
    storage->can_resize_in_place = NULL;
}

/* A kept plugin stays from one input to the next, since loading is slow. It holds a descriptor. */
static int descriptors_but_plugins(void)
{
    return count_descriptors() - (int)plugin_count();
}

void stage_begin(void)
{
    if (!account)
        start();
    descriptors_at_start = descriptors_but_plugins();
    lacked_room_for_a_guard = false;
    worker_enter(0);
}

static const enum limit squeezable[] = {USER_MEMORY,     USER_JOBS,     USER_RECORDS,
                                        REQUEST_MEMBERS, REQUEST_PARTS, USER_FILES};

void stage_squeeze(unsigned which, uint8_t room)
{
    enum limit limit = squeezable[which % COUNT(squeezable)];
    size_t memory = credit_pool_usage(&account->credit).memory + 16U * room;
    stage_revoke_credit();
    quota_return_credit();
    limit_set(limit, limit == USER_MEMORY ? memory : limit_rules[limit].least + room);
}

void stage_revoke_credit(void)
{
    credit_source_revoke(&account->credit.credit_source);
}

static void lift_limits(void)
{
    for (size_t i = 0; i < COUNT(squeezable); i++)
        limit_set(squeezable[i], limit_default(squeezable[i], UINT64_MAX));
}

int stage_connect(void)
{
    lift_limits();
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0);
    REQUIRE(session_open(&server, account, ends[1], getpid()));
    return ends[0];
}

struct event_base *stage_loop(void)
{
    return server.loop;
}

void stage_wait_with(void (*wait)(void))
{
    wait_for_host = wait;
}

/* It waits for a host, or for a thread of the daemon that is looking at a descriptor. */
static bool a_session_is_paused(void)
{
    const struct session *session;
    LIST_FOREACH (session, &server.sessions, link)
        if (session->deferred && !session->closed)
            return true;
    return false;
}

static bool a_thread_is_busy(void)
{
    return !offloading_is_idle(&server) || io_queues_are_busy() || account->closer.closing ||
           meter_read(&account->files.held) > meter_read(&account->files.open);
}

void stage_serve(void)
{
    REQUIRE(event_base_loop(server.loop, EVLOOP_NONBLOCK) >= 0);
    while (a_thread_is_busy() || a_session_is_paused()) {
        bool sleeps = a_thread_is_busy() || !wait_for_host;
        if (!sleeps)
            wait_for_host();
        REQUIRE(event_base_loop(server.loop, sleeps ? EVLOOP_ONCE | EVLOOP_NO_EXIT_ON_EMPTY
                                                    : EVLOOP_NONBLOCK) >= 0);
    }
}

bool stage_poll(void)
{
    return server.ring_poller->ingress.poll(&server.ring_poller->ingress);
}

void stage_rest(void)
{
    worker_report_completions();
    server.ring_poller->ingress.rest(&server.ring_poller->ingress);
}

bool stage_step(bool newest)
{
    struct task *task = newest ? g_queue_pop_tail(&ready) : g_queue_pop_head(&ready);
    if (task)
        task_run(task);
    return task;
}

void stage_settle(void)
{
    while (stage_step(false) || stage_poll())
        continue;
    worker_report_completions();
}

uint64_t stage_unfinished_jobs(void)
{
    return sessions_count_jobs(&server, NULL).unfinished;
}

void stage_unload_plugins(void)
{
    plugin_registry_clear(&server.kept_plugins);
    defer_run();
    stage_serve();
}

static void forget(struct job *job, void *context)
{
    (void)context;
    error_unref(accounts_forget_job(&server, job));
}

static void count_outcome(struct outcome *outcome, void *count)
{
    (void)outcome;
    ++*(size_t *)count;
}

void stage_end(void)
{
    stage_serve();
    pause_end();
    defer_run();
    stage_settle();
    search_cancel_jobs_of(&account->user.detached, false);
    defer_run();
    int rounds = 0;
    do {
        REQUIRE(rounds++ < ROUNDS_TO_STOP);
        stage_settle();
        stage_serve();
    } while (stage_unfinished_jobs() > 0 || !LIST_EMPTY(&server.sessions));
    search_visit(forget, NULL);
    names_clear(&account->user);
    defer_run();
    stage_serve();
    worker_leave();
    quota_return_credit();

    size_t outcomes = 0;
    size_t cursor = 0;
    do
        search_visit_batch(&cursor, count_outcome, &outcomes);
    while (cursor);
    REQUIRE(outcomes == 0 && meter_read(&account->sessions) == 0 &&
            meter_read(&account->user.records) == 0);
    REQUIRE(server.remote.host_count == 0 && atomic_load(&server.remote.loan_count) == 0);
    REQUIRE(meter_read(&account->files.held) == 0);
    REQUIRE(quota_taken(&account->user.quota) == 0);
    REQUIRE(budget_used(user_budget(&account->user)) == 0);
    REQUIRE(atomic_load(&store_storage(account->store)->values) == 0);
    REQUIRE(store_used(account->store) == 0);
    REQUIRE(plugin_count() == (plugin_registry_find(&server.kept_plugins, "fuzz") != NULL));
    REQUIRE(descriptors_but_plugins() == descriptors_at_start);
}
