#include "daemon/remote/lifecycle/restart.h"

#include "daemon/base/clock.h"
#include "daemon/remote/forward/forward.h"
#include "daemon/remote/lifecycle/shutdown.h"
#include "daemon/remote/lifecycle/start.h"
#include "daemon/remote/lifecycle/stopping.h"
#include "daemon/runtime/job/wait_count.h"

#include <stdio.h>
#include <string.h>

enum {
    SHORT_LIFE_NS = 1000000000,
    FIRST_BACKOFF_NS = 2000000,
    LONGEST_BACKOFF_NS = 250000000,
    FAILED_STARTS_MAX = 3,
    ROOM_RETRY_NS = 10000000,
};

/* Sets the replica's host that jobs go to, and returns the jobs that have waited. */
static struct task_list set_ready_host(struct replica *replica, struct host *host)
{
    struct supervisor *supervisor = replica->supervisor;
    pthread_mutex_lock(&supervisor->mutex);
    struct task_list waiting = supervisor->waiting;
    supervisor->waiting = (struct task_list){0};
    supervisor->last_urgent = NULL;
    replica->ready = host;
    pthread_mutex_unlock(&supervisor->mutex);
    return waiting;
}

/* Jobs that have waited for a host, on their way back to the schedulers. */
struct release {
    struct work work;
    struct task_list jobs;
    struct error *error; /* why no host would start for them, or NULL */
};

static void run_release(struct work *work)
{
    struct release *release = container_of(work, struct release, work);
    for (struct task *task; (task = task_list_take(&release->jobs));) {
        struct job *job = job_of_task(task);
        if (release->error)
            outcome_fail_with(&job->outcome, outcome_error(&job->outcome, release->error->code,
                                                           "no host for the plugin would start: %s",
                                                           release->error->message));
        job_schedule(job);
    }
    error_unref(release->error);
    g_free(release);
}

/* Takes over the error, which may be NULL. */
static void release_jobs(const struct supervisor *supervisor, struct task_list jobs,
                         struct error *error)
{
    struct release *release = g_new(struct release, 1);
    *release = (struct release){.work.run = run_release, .jobs = jobs, .error = error};
    remote_run_or_offload(supervisor->user->uid, &release->work);
}

/* What a supervisor hears of its hosts */

/* A program that is its own host may declare something else each time. */
static bool is_same_plugin(const struct fenced_plugin *fenced, const struct host *host,
                           const void *manifest, size_t size)
{
    return host->is_single_threaded == fenced->is_single_threaded &&
           size == fenced->manifest_size && memcmp(manifest, fenced->manifest, size) == 0;
}

static void host_ready(struct host_observer *observer, struct host *host, const void *manifest,
                       size_t size)
{
    struct replica *replica = container_of(observer, struct replica, observer);
    if (!is_same_plugin(replica->supervisor->fenced, host, manifest, size)) {
        host_kill(host, "it declared other kernels than the first");
        host_abandon(host);
        return;
    }
    if (host->is_single_threaded)
        forward_to_new_host(replica, host);
    else
        release_jobs(replica->supervisor, set_ready_host(replica, host), NULL);
}

/* Isolates them all, since the one at fault may come back as a new session again and again. */
static void isolate_owners(struct fenced_plugin *fenced, const struct task_list *jobs)
{
    const struct owner *last = NULL;
    for (const struct task *task = jobs->first; task; last = task->owner, task = task->next)
        if (task->owner != last)
            supervisor_isolate(fenced, task->owner);
}

static void vacate(struct replica *replica)
{
    pthread_mutex_lock(&replica->supervisor->mutex);
    replica->ready = NULL;
    pthread_mutex_unlock(&replica->supervisor->mutex);
    replica->host = NULL;
    event_active(replica->supervisor->start_event, EV_READ, 0);
}

static void draining_host_died(struct host_observer *observer, struct host *host,
                               const struct task_list *jobs)
{
    (void)observer, (void)jobs;
    LIST_REMOVE(host, draining_link);
}

/* It has no state, so all supervisors share it. */
static struct host_observer draining_observer = {.died = draining_host_died};

static void start_draining(struct host_observer *observer, struct host *host)
{
    struct replica *replica = container_of(observer, struct replica, observer);
    vacate(replica);
    host_lock(host);
    if (host->when_idle)
        defer(g_steal_pointer(&host->when_idle));
    host_unlock(host);
    host->observer = &draining_observer;
    LIST_INSERT_HEAD(&replica->supervisor->draining, host, draining_link);
}

static void back_off(struct supervisor *supervisor)
{
    uint64_t now = now_ns();
    if (now - supervisor->started > SHORT_LIFE_NS)
        supervisor->backoff = 0;
    supervisor->not_before = now + supervisor->backoff;
    supervisor->backoff = supervisor->backoff ? 2 * supervisor->backoff : FIRST_BACKOFF_NS;
    if (supervisor->backoff > LONGEST_BACKOFF_NS)
        supervisor->backoff = LONGEST_BACKOFF_NS;
}

static void host_died(struct host_observer *observer, struct host *host,
                      const struct task_list *jobs)
{
    struct replica *replica = container_of(observer, struct replica, observer);
    struct supervisor *supervisor = replica->supervisor;
    if (supervisor->fenced->is_kept && !supervisor->owner)
        isolate_owners(supervisor->fenced, jobs);
    vacate(replica);

    back_off(supervisor);
    supervisor->failed_starts = host->has_run_kernel ? 0 : supervisor->failed_starts + 1;
    if (host->missed_start_timeout)
        supervisor->failed_starts = FAILED_STARTS_MAX;
    (void)snprintf(supervisor->exit_reason, sizeof supervisor->exit_reason, "%s %s",
                   host->load_error ? "the plugin" : "the last",
                   host->load_error ? host->load_error->message : host->exit_reason);
}

static const struct host_observer replica_observer = {host_ready, host_died, start_draining};

/* Starting hosts */

/* Fails the waiting jobs, unless there is another host for them. Takes over the error. */
static void fail_waiting_jobs(struct supervisor *supervisor, struct error *error)
{
    for (unsigned i = 0; i < supervisor->fenced->replica_count; i++) {
        if (supervisor->replicas[i].host) {
            error_unref(error);
            return;
        }
    }
    supervisor->failed_starts = 0;
    release_jobs(supervisor, set_ready_host(supervisor->replicas, NULL), error);
    defer_run();
    executor_let_run(supervisor->fenced->remote->executor);
}

/* Returns a replica without a host if more jobs wait than hosts are starting, or else NULL. */
static struct replica *find_vacant_replica(struct supervisor *supervisor)
{
    struct replica *vacant = NULL;
    pthread_mutex_lock(&supervisor->mutex);
    const struct task *unserved = supervisor->waiting.first;
    for (unsigned i = supervisor->fenced->replica_count; unserved && i-- > 0;) {
        struct replica *replica = &supervisor->replicas[i];
        if (!replica->host)
            vacant = replica;
        else if (!replica->ready)
            unserved = unserved->next;
    }
    pthread_mutex_unlock(&supervisor->mutex);
    return unserved ? vacant : NULL;
}

/* Whether one of the user's hosts takes no more jobs, and so will make room for another. */
static bool has_host_that_ends(const struct supervisor *supervisor)
{
    const struct host *host;
    LIST_FOREACH (host, &supervisor->fenced->remote->hosts, link)
        if (host->user == supervisor->user && (!host->observer || host->is_spent))
            return true;
    return false;
}

static bool retry_after(struct supervisor *supervisor, uint64_t nanoseconds)
{
    struct timeval delay = timeval_of(nanoseconds);
    return event_add(supervisor->start_event, &delay) == 0;
}

/* Starts a host, unless it has to wait or give up. Returns whether it has started one. */
static bool start_replica(struct replica *replica)
{
    struct supervisor *supervisor = replica->supervisor;
    struct fenced_plugin *fenced = supervisor->fenced;
    uint64_t now = now_ns();
    if (now > supervisor->not_before + SHORT_LIFE_NS)
        supervisor->failed_starts = 0; /* the jobs that those hosts were for have gone */
    if (supervisor->failed_starts >= FAILED_STARTS_MAX) {
        fail_waiting_jobs(supervisor, error_new(-EOWNERDEAD, "%s", supervisor->exit_reason));
        return false;
    }
    if (now < supervisor->not_before && retry_after(supervisor, supervisor->not_before - now))
        return false;

    struct error *error = NULL;
    replica->observer = replica_observer;
    replica->host =
        host_start(fenced->remote, supervisor->user, &fenced->launcher, &replica->observer, &error);
    supervisor->started = now;
    if (!replica->host) {
        bool lacks_room = error->code == -ENOBUFS || error->code == -EMFILE;
        if (lacks_room && has_host_that_ends(supervisor) && retry_after(supervisor, ROOM_RETRY_NS))
            error_unref(error);
        else
            fail_waiting_jobs(supervisor, error);
        return false;
    }
    replica->host->plugin = &fenced->plugin;
    return true;
}

static void replace_spent_hosts(struct supervisor *supervisor)
{
    for (unsigned i = 0; i < supervisor->fenced->replica_count; i++) {
        struct replica *replica = &supervisor->replicas[i];
        if (!replica->host || !replica->host->is_spent || replica->host->is_tearing_down)
            continue;
        pthread_mutex_lock(&supervisor->mutex);
        bool is_busy = replica->is_busy;
        pthread_mutex_unlock(&supervisor->mutex);
        if (is_busy)
            continue;
        supervisor->failed_starts = 0;
        stopping_replace(replica->host);
    }
}

bool restart_next_host(struct share_entry *entry, uint64_t deadline)
{
    (void)deadline;
    struct supervisor *supervisor = container_of(entry, struct supervisor, starting.entry);
    replace_spent_hosts(supervisor);
    struct replica *replica = find_vacant_replica(supervisor);
    return replica && start_replica(replica);
}

void supervisor_adopt(struct supervisor *supervisor)
{
    struct replica *replica = supervisor->replicas;
    supervisor->started = now_ns();
    replica->observer = replica_observer;
    replica->host->observer = &replica->observer;
    replica->host->plugin = &supervisor->fenced->plugin;
    set_ready_host(replica, replica->host);
}

/* Ending */

void supervisor_end(struct supervisor *supervisor)
{
    struct fenced_plugin *fenced = supervisor->fenced;
    pthread_mutex_lock(&fenced->mutex);
    LIST_REMOVE(supervisor, link);
    fenced->isolated_count -= supervisor->owner != NULL;
    pthread_mutex_unlock(&fenced->mutex);
    for (unsigned i = 0; i < fenced->replica_count; i++) {
        struct replica *replica = &supervisor->replicas[i];
        pthread_mutex_lock(&supervisor->mutex);
        replica->ready = NULL; /* a busy replica is released later */
        pthread_mutex_unlock(&supervisor->mutex);
        if (replica->host)
            host_retire(replica->host);
    }
    for (struct host *host; (host = LIST_FIRST(&supervisor->draining));) {
        LIST_REMOVE(host, draining_link);
        host_retire(host);
    }
    loop_share_leave(&supervisor->starting.entry);
    event_free(supervisor->start_event);
    supervisor_unref(supervisor);
}

void supervisor_forget_owner(struct fenced_plugin *fenced, const struct owner *owner)
{
    pthread_mutex_lock(&fenced->mutex);
    struct supervisor *supervisor = supervisor_find(fenced, owner->user, owner);
    pthread_mutex_unlock(&fenced->mutex);
    if (supervisor)
        supervisor_end(supervisor);
}
