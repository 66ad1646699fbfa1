#include "daemon/remote/forward/isolation.h"

#include "daemon/base/clock.h"
#include "daemon/base/proc_stat.h"
#include "daemon/remote/forward/supervisor.h"
#include "daemon/remote/forward/window.h"
#include "daemon/remote/resources/loan.h"
#include "daemon/runtime/job/wait_count.h"

enum {
    SPARE_THREADS = 128, /* unless that is not enough for two pools */
    LONG_STEP_NS = 8000000,
    CHECK_NS = 2000000,
    RECHECK_NS = 50000000, /* once every session that could leave has left */
};

unsigned isolation_spare_threads(unsigned cpu_slot_count)
{
    return cpu_slot_count * CLAMP(SPARE_THREADS / cpu_slot_count, 2, SPARES_MAX);
}

/*
 * Whether a signal or a debugger has stopped the process. The daemon can read that, since the host
 * of a kept plugin runs as the daemon's own user.
 */
static bool is_stopped(const struct host *host)
{
    struct proc_stat stat;
    return proc_stat_read(host->pid, &stat) && (stat.state == 'T' || stat.state == 't');
}

enum stall {
    STALL_NONE,
    STALL_POOL, /* long steps have all threads of `default` */
    STALL_HOST, /* the process is stopped */
};

static enum stall find_stall(struct host *host)
{
    uint64_t now = now_ns();
    unsigned long_steps = 0;
    bool may_be_stopped = false;
    bool has_stepped = false;
    for (unsigned i = 0; i < host->loans.threads_used; i++) {
        struct lent_thread *thread = &host->loans.threads[i];
        const struct step_status *step = &host->memory->threads[i].step;
        if (thread->state <= THREAD_FREE)
            continue;
        uint64_t steps = atomic_load(&step->count);
        if (steps != thread->steps && steps != thread->steps_seen) { /* its worker may have left */
            thread->stepped_at = now;
            has_stepped = true;
        }
        thread->steps_seen = steps;
        may_be_stopped |= now - thread->stepped_at >= CHECK_NS / 2;
        long_steps += thread->scheduler == SCHEDULER_DEFAULT && atomic_load(&step->job) &&
                      now - thread->stepped_at >= LONG_STEP_NS;
    }
    if (host->remote->executor->steps_singly)
        return STALL_NONE;
    if (may_be_stopped && !has_stepped && is_stopped(host))
        return STALL_HOST;
    return long_steps >= host->remote->worker_threads->executor_slots[SCHEDULER_DEFAULT].workers
               ? STALL_POOL
               : STALL_NONE;
}

/*
 * Returns the set of owners whose steps hold the threads. If one step is a child's, its owner is
 * not known, so the set has every owner with a started job.
 */
static GHashTable *find_holders(const struct host *host)
{
    g_autoptr(GHashTable) steps = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) stepping = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) started = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < host->loans.threads_used; i++)
        if (host->isolation.is_stopped || host->loans.threads[i].scheduler == SCHEDULER_DEFAULT)
            g_hash_table_add(steps,
                             GSIZE_TO_POINTER(atomic_load(&host->memory->threads[i].step.job)));
    g_hash_table_remove(steps, NULL);
    for (uint32_t i = 0; i < host->window.slot_count; i++) {
        const struct job *job = host->window.slots[i]->job;
        uint32_t status = job ? slot_status(host->window.slots[i]) : 0;
        if (status != RECORD_STARTED && status != RECORD_INTERRUPTED)
            continue;
        g_hash_table_add(started, job->task.owner);
        if (g_hash_table_remove(steps, GSIZE_TO_POINTER(job->outcome.id)))
            g_hash_table_add(stepping, job->task.owner);
    }
    return g_hash_table_ref(g_hash_table_size(steps) == 0 ? stepping : started);
}

static bool waits_for_thread(const struct window_slot *slot)
{
    if (!slot->job || slot_status(slot) != RECORD_QUEUED)
        return false;
    return slot->host->isolation.is_stopped
               ? job_waits_are_over(slot->job)
               : scheduler_in_host(slot, slot->job) == SCHEDULER_DEFAULT;
}

/* Picks a pool that was never used, or whose flow has no job here. Returns false without one. */
static bool give_spare_pool(struct host *host, const struct task *task)
{
    struct isolation *isolation = &host->isolation;
    unsigned count =
        (host->thread_count - host->first_spare) / host->remote->worker_threads->cpu_slot_count;
    if (isolation_executor(isolation, task) != SCHEDULER_DEFAULT)
        return true;
    for (unsigned i = 0; i < count; i++) {
        uint16_t flow = isolation->spares[i].flow;
        if (i < isolation->spares_used &&
            isolation->spares[i].generation == flow_generation(flow) &&
            host->window.weights[flow] > 0)
            continue;
        isolation->spares[i].flow = task->flow;
        isolation->spares[i].generation = flow_generation(task->flow);
        isolation->spares_used = MAX(isolation->spares_used, i + 1);
        return true;
    }
    return false;
}

static bool find_other_threads(struct host *host, const struct job *job)
{
    struct isolation *isolation = &host->isolation;
    if (!isolation->is_stopped)
        return give_spare_pool(host, &job->task);
    if (isolation->room == 0)
        return false;
    isolation->room--;
    return supervisor_isolate(fenced_of(job->kernel), job->task.owner);
}

static void move_out(struct work *work)
{
    struct host *host = container_of(work, struct host, isolation.move);
    const struct window *window = &host->window;
    host_lock(host);
    g_autoptr(GHashTable) holders = find_holders(host);
    g_autoptr(GHashTable) leaving = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < window->slot_count; i++) {
        const struct job *job = window->slots[i]->job;
        if (!waits_for_thread(window->slots[i]) ||
            g_hash_table_contains(holders, job->task.owner) ||
            g_hash_table_contains(leaving, job->task.owner))
            continue;
        if (find_other_threads(host, job))
            g_hash_table_add(leaving, job->task.owner);
        else
            host->isolation.has_news = true;
    }
    for (uint32_t i = 0; g_hash_table_size(leaving) > 0 && i < window->slot_count; i++) {
        struct window_slot *slot = window->slots[i];
        if (slot->job && g_hash_table_contains(leaving, slot->job->task.owner))
            window_take_back(slot);
    }
    /* A revoked record may stay behind the long steps for ever, and must not fill its window. */
    for (uint32_t i = 0; i < window->slot_count; i++) {
        struct window_slot *slot = window->slots[i];
        if (!slot->job && slot->is_out) {
            window_weigh(host, slot->flow, -slot->weight);
            slot->weight = 0;
        }
    }
    host->isolation.is_moving = false;
    host_unlock(host);
    host_unref(host);
}

static bool check_later(struct host *host, uint64_t nanoseconds)
{
    struct timeval delay = timeval_of(nanoseconds);
    return event_add(host->isolation.timer, &delay) == 0;
}

static void check(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    struct isolation *isolation = &host->isolation;
    if (!host_lock_unless_slow(host)) {
        check_later(host, CHECK_NS);
        return;
    }
    bool is_shared =
        (host->window.owners > 1 || isolation->is_held || !TAILQ_EMPTY(&host->window.waiting)) &&
        !host_is_lost(host) && host->remote->executor;
    enum stall stall = is_shared && !isolation->is_moving ? find_stall(host) : STALL_NONE;
    bool is_held = stall != STALL_NONE;
    bool moves = is_held && (isolation->has_news || isolation->is_stopped != (stall == STALL_HOST));
    if (moves) {
        size_t limit = limit_of(USER_HOSTS);
        isolation->is_moving = true;
        isolation->is_stopped = stall == STALL_HOST;
        isolation->room = limit - MIN(limit, meter_read(&host->user->hosts));
        host_ref(host);
    }
    bool was_held = isolation->is_held;
    if (!isolation->is_moving || moves)
        isolation->is_held = stall == STALL_POOL;
    if (was_held && !isolation->is_held && !TAILQ_EMPTY(&host->window.waiting))
        loans_want(host, SCHEDULER_DEFAULT,
                   (struct core_request){.count = 1}); /* the waiting jobs were put off */
    isolation->has_news = !is_held;
    isolation->is_due = is_shared && check_later(host, is_held ? RECHECK_NS : CHECK_NS) && !is_held;
    host_unlock(host);
    if (moves && remote_run_or_offload(host->user->uid, &isolation->move))
        remote_let_run(host->remote);
}

bool isolation_init(struct host *host)
{
    host->isolation.move.run = move_out;
    host->isolation.timer = event_new(host->remote->loop, -1, 0, check, host);
    return host->isolation.timer;
}

void isolation_deinit(struct host *host)
{
    if (host->isolation.timer)
        event_free(host->isolation.timer);
}

void isolation_watch(struct host *host, unsigned executor)
{
    struct isolation *isolation = &host->isolation;
    if (!isolation->is_due)
        event_active(isolation->timer, EV_TIMEOUT, 0);
    isolation->is_due = true;
    isolation->has_news |= executor < SCHEDULER_FIRST_SPARE || isolation->is_stopped;
}

void isolation_expect(struct host *host, const struct task *task)
{
    if (task->placement.executor == SCHEDULER_DEFAULT)
        give_spare_pool(host, task);
}
