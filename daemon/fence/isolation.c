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

static bool is_stuck(const struct host *host, unsigned scheduler, uint64_t now)
{
    const struct demand *demand = &host->loans.demands[scheduler];
    uint64_t shortest = UINT64_MAX;
    unsigned in_steps = 0;
    if (demand->is_for_one_step || demand->lent == 0)
        return false;
    for (unsigned i = 0; i < host->loans.threads_used; i++) {
        const struct lent_thread *thread = &host->loans.threads[i];
        const struct step_status *step = &host->memory->threads[i].step;
        if (thread->state <= THREAD_FREE || thread->scheduler != scheduler)
            continue;
        in_steps += atomic_load(&step->job) != 0;
        if (atomic_load(&step->count) != thread->steps)
            return false;
        shortest = MIN(shortest, now - thread->stepped_at);
    }
    return (shortest >= LONG_STEP_NS && in_steps >= host->fence->crew->posts[scheduler].workers) ||
           (shortest >= LOOK_NS / 2 && is_stopped(host));
}

/* Those of the owners who have a job that is ready for that scheduler, and none that has started.
 */
static GHashTable *find_waiting(const struct window *window, unsigned scheduler)
{
    g_autoptr(GHashTable) started = g_hash_table_new(NULL, NULL);
    GHashTable *waiting = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < window->slot_count; i++) {
        const struct slot *slot = window->slots[i];
        uint32_t status = slot->job ? slot_status(slot) : 0;
        if (status == RECORD_STARTED || status == RECORD_INTERRUPTED)
            g_hash_table_add(started, slot->job->task.owner);
    }
    for (uint32_t i = 0; i < window->slot_count; i++) {
        struct job *job = window->slots[i]->job;
        if (job && slot_status(window->slots[i]) == RECORD_QUEUED &&
            scheduler_in_host(job) == scheduler && gate_is_clear(job) &&
            !g_hash_table_contains(started, job->task.owner))
            g_hash_table_add(waiting, job->task.owner);
    }
    return waiting;
}

static void move_out(struct host *host, unsigned scheduler)
{
    g_autoptr(GHashTable) waiting = find_waiting(&host->window, scheduler);
    struct fenced *fenced = container_of(host->plugin, struct fenced, plugin);
    GHashTableIter owners;
    g_hash_table_iter_init(&owners, waiting);
    size_t hosts = host->domain->hosts;
    for (void *owner; g_hash_table_iter_next(&owners, &owner, NULL);)
        if (hosts++ >= limit_of(USER_HOSTS) || !supervisor_isolate(fenced, owner))
            g_hash_table_iter_remove(&owners);
    for (uint32_t i = 0; i < host->window.slot_count; i++) {
        struct slot *slot = host->window.slots[i];
        if (slot->job && g_hash_table_contains(waiting, slot->job->task.owner))
            window_take_back(slot);
    }
}

static void look(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    uint64_t delay = LOOK_NS;
    host_lock(host);
    uint64_t now = now_ns();
    bool is_shared = host->window.owners > 1 && host->plugin && !host_is_lost(host);
    for (unsigned i = 0; is_shared && i < host->loans.schedulers_used; i++) {
        if (is_stuck(host, i, now)) {
            move_out(host, i);
            delay = RELOOK_NS;
        }
    }
    struct timeval later = timeval_of(delay);
    bool goes_on = is_shared && event_add(host->isolation.look, &later) == 0;
    host->isolation.is_due = goes_on && delay == LOOK_NS;
    host_unlock(host);
    defer_run();
}

bool isolation_init(struct host *host)
{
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
    host->isolation.is_due = true;
}
