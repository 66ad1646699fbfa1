#include "daemon/fence/isolation.h"

#include "daemon/core/clock.h"
#include "daemon/core/gate.h"
#include "daemon/fence/supervisor.h"

#include <stdio.h>

enum {
    LONG_STEP_NS = 8000000,
    LOOK_NS = 2000000,
    RELOOK_NS = 50000000, /* once all who could have left */
};

/* By a signal or a debugger. The host of a kept plugin is a process of the daemon's own user. */
static bool is_stopped(const struct host *host)
{
    char path[32];
    g_autofree char *status = NULL;
    (void)snprintf(path, sizeof path, "/proc/%d/stat", host->pid);
    const char *name_end =
        g_file_get_contents(path, &status, NULL, NULL) ? strrchr(status, ')') : NULL;
    return name_end && name_end[1] && g_ascii_tolower(name_end[2]) == 't';
}

static bool is_stuck(struct host *host, unsigned scheduler, uint64_t now)
{
    const struct demand *demand = &host->loans.demands[scheduler];
    uint64_t shortest = UINT64_MAX;
    unsigned in_steps = 0;
    if (demand->is_for_one_step || demand->lent == 0)
        return false;
    for (unsigned i = 0; i < host->loans.threads_used; i++) {
        struct lent_thread *thread = &host->loans.threads[i];
        const struct step_status *step = &host->memory->threads[i].step;
        if (thread->state <= THREAD_FREE || thread->scheduler != scheduler)
            continue;
        in_steps += atomic_load(&step->job) != 0;
        uint64_t steps = atomic_load(&step->count);
        if (steps != thread->steps && steps != thread->steps_seen) /* its worker may have left */
            thread->stepped_at = now;
        thread->steps_seen = steps;
        shortest = MIN(shortest, now - thread->stepped_at);
    }
    return (shortest >= LONG_STEP_NS && in_steps >= host->fence->crew->posts[scheduler].workers) ||
           (shortest >= LOOK_NS / 2 && is_stopped(host));
}

/* The owners whose steps hold the threads. For a child's step, that may be any whose job has
 * started. */
static GHashTable *find_holders(const struct host *host)
{
    g_autoptr(GHashTable) steps = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) stepping = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) started = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < host->loans.threads_used; i++)
        if (host->loans.threads[i].scheduler == host->isolation.scheduler)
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

static bool waits_for_thread(const struct slot *slot)
{
    return slot->job && slot_status(slot) == RECORD_QUEUED && gate_is_clear(slot->job) &&
           scheduler_in_host(slot->job) == slot->host->isolation.scheduler;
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
        if (g_hash_table_size(leaving) < host->isolation.room &&
            waits_for_thread(window->slots[i]) &&
            !g_hash_table_contains(holders, job->task.owner) &&
            !g_hash_table_contains(leaving, job->task.owner) &&
            supervisor_isolate(fenced_of(job->kernel), job->task.owner))
            g_hash_table_add(leaving, job->task.owner);
    }
    for (uint32_t i = 0; g_hash_table_size(leaving) > 0 && i < window->slot_count; i++) {
        struct slot *slot = window->slots[i];
        if (slot->job && g_hash_table_contains(leaving, slot->job->task.owner))
            window_take_back(slot);
    }
    host->isolation.is_moving = false;
    host_unlock(host);
    host_unref(host);
}

static bool find_stuck_scheduler(struct host *host, unsigned *scheduler)
{
    uint64_t now = now_ns();
    for (*scheduler = 0; *scheduler < host->loans.schedulers_used; ++*scheduler)
        if (is_stuck(host, *scheduler, now))
            return true;
    return false;
}

static bool look_later(struct host *host, uint64_t nanoseconds)
{
    struct timeval delay = timeval_of(nanoseconds);
    return event_add(host->isolation.look, &delay) == 0;
}

static void look(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    struct isolation *isolation = &host->isolation;
    if (!host_lock_unless_slow(host)) {
        look_later(host, LOOK_NS);
        return;
    }
    unsigned scheduler;
    bool is_shared =
        (host->window.owners > 1 || !TAILQ_EMPTY(&host->window.waiting)) && !host_is_lost(host);
    bool is_held = is_shared && !isolation->is_moving && find_stuck_scheduler(host, &scheduler);
    bool moves = is_held && isolation->has_news;
    if (moves) {
        size_t limit = limit_of(USER_HOSTS);
        isolation->is_moving = true;
        isolation->scheduler = scheduler;
        isolation->room = limit - MIN(limit, host->domain->hosts);
        host_ref(host);
    }
    isolation->has_news = !is_held;
    isolation->is_due = is_shared && look_later(host, is_held ? RELOOK_NS : LOOK_NS) && !is_held;
    host_unlock(host);
    if (moves)
        host_run_or_offload(host, &isolation->move);
}

bool isolation_init(struct host *host)
{
    host->isolation.move.run = move_out;
    host->isolation.look = event_new(host->fence->loop, -1, 0, look, host);
    return host->isolation.look;
}

void isolation_deinit(struct host *host)
{
    if (host->isolation.look)
        event_free(host->isolation.look);
}

void isolation_watch(struct host *host)
{
    if (!host->isolation.is_due)
        event_active(host->isolation.look, EV_TIMEOUT, 0);
    host->isolation.is_due = host->isolation.has_news = true;
}
