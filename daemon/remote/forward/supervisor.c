#include "daemon/remote/forward/supervisor.h"

#include "daemon/runtime/job/wait_count.h"

#include <assert.h>
#include <stdlib.h>

struct supervisor *supervisor_find(struct fenced_plugin *fenced, const struct user *user,
                                   const struct owner *owner)
{
    struct supervisor *supervisor = LIST_FIRST(&fenced->supervisors);
    while (supervisor && (supervisor->user != user || supervisor->owner != owner))
        supervisor = LIST_NEXT(supervisor, link);
    return supervisor;
}

bool supervisor_isolate(struct fenced_plugin *fenced, const struct owner *owner)
{
    pthread_mutex_lock(&fenced->mutex);
    bool is_isolated =
        supervisor_find(fenced, owner->user, owner) || supervisor_new(fenced, owner->user, owner);
    pthread_mutex_unlock(&fenced->mutex);
    return is_isolated;
}

/* Other threads call this under the plugin's mutex. */
struct supervisor *supervisor_new(struct fenced_plugin *fenced, struct user *user,
                                  const struct owner *owner)
{
    unsigned count = fenced->remote->worker_threads->cpu_slot_count;
    struct supervisor *supervisor =
        malloc(sizeof *supervisor + count * sizeof *supervisor->replicas);
    struct event *start_event =
        supervisor ? fair_event_new(fenced->remote, -1, 0, &supervisor->starting) : NULL;
    if (!start_event) {
        free(supervisor);
        return NULL;
    }
    *supervisor = (struct supervisor){
        .refs = 1,
        .fenced = fenced,
        .user = user,
        .owner = owner,
        .start_event = start_event,
        .starting = {{.serve = fenced->remote->start_host}, fenced->remote->share_of(user)},
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .replica_count = count,
    };
    for (unsigned i = 0; i < count; i++)
        supervisor->replicas[i] = (struct replica){.supervisor = supervisor};
    LIST_INSERT_HEAD(&fenced->supervisors, supervisor, link);
    fenced->isolated_count += owner != NULL;
    return supervisor;
}

void supervisor_unref(struct supervisor *supervisor)
{
    if (atomic_fetch_sub(&supervisor->refs, 1) == 1) {
        assert(!supervisor->waiting.first);
        pthread_mutex_destroy(&supervisor->mutex);
        free(supervisor);
    }
}

/* Jobs */

/*
 * Returns the job's supervisor with its mutex locked, and makes it if need be. The job keeps it
 * alive. Returns NULL without memory.
 */
static struct supervisor *lock_supervisor_of(const struct job *job)
{
    struct fenced_plugin *fenced = fenced_of(job->kernel);
    const struct owner *owner = job->task.owner;
    pthread_mutex_lock(&fenced->mutex);
    struct supervisor *supervisor =
        fenced->isolated_count > 0 ? supervisor_find(fenced, owner->user, owner) : NULL;
    if (!supervisor && !(supervisor = supervisor_find(fenced, owner->user, NULL)))
        supervisor = supervisor_new(fenced, owner->user, NULL);
    if (supervisor)
        pthread_mutex_lock(&supervisor->mutex);
    pthread_mutex_unlock(&fenced->mutex);
    return supervisor;
}

struct host *supervisor_host(const struct job *job)
{
    struct supervisor *supervisor =
        fenced_of(job->kernel)->is_single_threaded ? NULL : lock_supervisor_of(job);
    if (!supervisor)
        return NULL;
    struct host *host = supervisor->replicas->ready ? host_ref(supervisor->replicas->ready) : NULL;
    pthread_mutex_unlock(&supervisor->mutex);
    return host;
}

/* Jobs of high priority go ahead of the rest. */
static void add_waiting(struct supervisor *supervisor, struct task *task)
{
    struct task_list *waiting = &supervisor->waiting;
    bool is_urgent = task_priority(task) == PHL_PRIORITY_HIGH;
    struct task **link = supervisor->last_urgent ? &supervisor->last_urgent->next : &waiting->first;
    if (is_urgent)
        supervisor->last_urgent = task;
    if (!is_urgent || !*link) {
        task_list_append(waiting, task);
    } else {
        task->next = *link;
        *link = task;
    }
}

/* Whether other owners' jobs occupy all single-threaded hosts, and the limit allows more hosts. */
static bool is_crowded(const struct supervisor *supervisor, const struct owner *owner)
{
    const struct fenced_plugin *fenced = supervisor->fenced;
    if (!fenced->is_single_threaded || !fenced->is_kept || supervisor->owner ||
        (fenced->isolated_count + 1) * supervisor->replica_count > limit_of(USER_HOSTS) / 2)
        return false;
    for (unsigned i = 0; i < supervisor->replica_count; i++)
        if (!supervisor->replicas[i].is_busy || supervisor->replicas[i].owner == owner)
            return false;
    return true;
}

struct supervisor *supervisor_add_job(struct job *job)
{
    bool is_single_threaded = fenced_of(job->kernel)->is_single_threaded;
    struct supervisor *supervisor = lock_supervisor_of(job);
    if (supervisor && is_crowded(supervisor, job->task.owner)) {
        pthread_mutex_unlock(&supervisor->mutex);
        supervisor_isolate(fenced_of(job->kernel), job->task.owner);
        supervisor = lock_supervisor_of(job);
    }
    if (!supervisor) {
        outcome_fail_with(&job->outcome,
                          outcome_error(&job->outcome, -ENOMEM, "the daemon is out of memory"));
        job_schedule(job);
        return NULL;
    }
    bool waits = is_single_threaded || !supervisor->replicas->ready;
    if (is_single_threaded)
        supervisor->refs++;
    else if (waits && !supervisor->waiting.first)
        event_active(supervisor->start_event, EV_READ, 0);
    if (waits)
        add_waiting(supervisor, &job->task);
    pthread_mutex_unlock(&supervisor->mutex);
    if (!waits)
        job_schedule(job);
    return is_single_threaded ? supervisor : NULL;
}

/* This worker's own replica is tried first, since that host's thread sleeps on this core. */
struct replica *supervisor_match(struct supervisor *supervisor, struct job **job,
                                 struct host **host)
{
    struct replica *found = NULL;
    bool has_vacancy = false;
    pthread_mutex_lock(&supervisor->mutex);
    for (unsigned i = 0; supervisor->waiting.first && !found && i < supervisor->replica_count;
         i++) {
        struct replica *replica =
            &supervisor->replicas[(worker_index() + i) % supervisor->replica_count];
        has_vacancy |= !replica->ready;
        found = replica->ready && !replica->is_busy ? replica : NULL;
    }
    if (found) {
        found->is_busy = true;
        supervisor->refs++;
        if (supervisor->last_urgent == supervisor->waiting.first)
            supervisor->last_urgent = NULL;
        *job = job_of_task(task_list_take(&supervisor->waiting));
        found->owner = (*job)->task.owner;
        *host = host_ref(found->ready);
    } else if (has_vacancy) {
        event_active(supervisor->start_event, EV_READ, 0);
    }
    pthread_mutex_unlock(&supervisor->mutex);
    return found;
}

struct supervisor *supervisor_release(struct replica *replica)
{
    struct supervisor *supervisor = replica->supervisor;
    pthread_mutex_lock(&supervisor->mutex);
    assert(replica->is_busy);
    replica->is_busy = false;
    pthread_mutex_unlock(&supervisor->mutex);
    return supervisor;
}
