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
    struct supervisor *supervisor = malloc(sizeof *supervisor);
    struct replica *replicas = calloc(fenced->replica_count, sizeof *replicas);
    struct event *start_event = supervisor && replicas
                                    ? fair_event_new(fenced->remote, -1, 0, &supervisor->starting)
                                    : NULL;
    if (!start_event) {
        free(replicas);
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
        .replicas = replicas,
    };
    for (unsigned i = 0; i < fenced->replica_count; i++)
        replicas[i].supervisor = supervisor;
    LIST_INSERT_HEAD(&fenced->supervisors, supervisor, link);
    fenced->isolated_count += owner != NULL;
    return supervisor;
}

bool supervisor_resize(struct supervisor *supervisor, unsigned replica_count)
{
    struct replica *replicas = reallocarray(supervisor->replicas, replica_count, sizeof *replicas);
    if (!replicas)
        return false;
    for (unsigned i = 1; i < replica_count; i++)
        replicas[i] = (struct replica){.supervisor = supervisor};
    supervisor->replicas = replicas;
    supervisor->fenced->replica_count = replica_count;
    return true;
}

void supervisor_unref(struct supervisor *supervisor)
{
    if (atomic_fetch_sub(&supervisor->refs, 1) == 1) {
        assert(!supervisor->waiting.first);
        pthread_mutex_destroy(&supervisor->mutex);
        free(supervisor->replicas);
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

/* Adds the task behind `previous`, or at the front for NULL. Returns the task. */
static struct task *insert(struct task_list *list, struct task *previous, struct task *task)
{
    struct task **link = previous ? &previous->next : &list->first;
    if (!*link) {
        task_list_append(list, task);
    } else {
        task->next = *link;
        *link = task;
    }
    return task;
}

/* Jobs of high priority go ahead of the rest, and then those that a host has handed back. */
static void add_waiting(struct supervisor *supervisor, struct task_list jobs)
{
    struct task_list *waiting = &supervisor->waiting;
    struct task *last_back = NULL;
    for (struct task *task; (task = task_list_take(&jobs));) {
        if (task_priority(task) == PHL_PRIORITY_HIGH)
            supervisor->last_urgent = insert(waiting, supervisor->last_urgent, task);
        else if (job_of_task(task)->hand_backs > 0)
            last_back = insert(waiting, last_back ? last_back : supervisor->last_urgent, task);
        else
            task_list_append(waiting, task);
    }
}

/* Whether other owners' jobs occupy all single-threaded hosts, and the limit allows more hosts. */
static bool is_crowded(const struct supervisor *supervisor, const struct owner *owner)
{
    const struct fenced_plugin *fenced = supervisor->fenced;
    if (!fenced->is_single_threaded || !fenced->is_kept || supervisor->owner ||
        (fenced->isolated_count + 1) * fenced->replica_count > limit_of(USER_HOSTS) / 2)
        return false;
    for (unsigned i = 0; i < fenced->replica_count; i++)
        if (!supervisor->replicas[i].is_busy || supervisor->replicas[i].owner == owner)
            return false;
    return true;
}

/* `why` is NULL, or fails them. */
static void schedule_jobs(struct task_list jobs, const char *why)
{
    for (struct task *task; (task = task_list_take(&jobs));) {
        struct job *job = job_of_task(task);
        if (why)
            outcome_fail_with(&job->outcome, outcome_error(&job->outcome, -ENOMEM, "%s", why));
        job_schedule(job);
    }
}

struct supervisor *supervisor_add_jobs(struct task_list jobs)
{
    const struct job *job = job_of_task(jobs.first);
    bool is_single_threaded = fenced_of(job->kernel)->is_single_threaded;
    struct supervisor *supervisor = lock_supervisor_of(job);
    if (supervisor && is_crowded(supervisor, job->task.owner)) {
        pthread_mutex_unlock(&supervisor->mutex);
        supervisor_isolate(fenced_of(job->kernel), job->task.owner);
        supervisor = lock_supervisor_of(job);
    }
    if (!supervisor) {
        schedule_jobs(jobs, "the daemon is out of memory");
        return NULL;
    }
    bool waits = is_single_threaded || !supervisor->replicas->ready;
    if (is_single_threaded)
        supervisor->refs++;
    else if (waits && !supervisor->waiting.first)
        event_active(supervisor->start_event, EV_READ, 0);
    if (waits)
        add_waiting(supervisor, jobs);
    pthread_mutex_unlock(&supervisor->mutex);
    if (!waits)
        schedule_jobs(jobs, NULL);
    return is_single_threaded ? supervisor : NULL;
}

/* This worker's own replica is tried first, since that host's thread sleeps on this core. */
struct replica *supervisor_match(struct supervisor *supervisor, struct host **host)
{
    struct replica *found = NULL;
    bool has_vacancy = false;
    pthread_mutex_lock(&supervisor->mutex);
    /* The plugin may have gone, unless a job waits. */
    unsigned count = supervisor->waiting.first ? supervisor->fenced->replica_count : 0;
    for (unsigned i = 0; !found && i < count; i++) {
        struct replica *replica = &supervisor->replicas[(worker_index() + i) % count];
        has_vacancy |= !replica->ready;
        found = replica->ready && !replica->is_busy && !replica->ready->is_spent ? replica : NULL;
    }
    if (found) {
        found->is_busy = true;
        supervisor->refs++;
        found->owner = supervisor->waiting.first->owner;
        *host = host_ref(found->ready);
    } else if (has_vacancy) {
        event_active(supervisor->start_event, EV_READ, 0);
    }
    pthread_mutex_unlock(&supervisor->mutex);
    return found;
}

static bool shares_loan(const struct task *first, const struct task *task)
{
    return task == first ||
           (task->owner == first->owner && task_priority(task) == task_priority(first) &&
            task->placement.executor == SCHEDULER_DEFAULT &&
            first->placement.executor == SCHEDULER_DEFAULT &&
            task->placement.node == first->placement.node);
}

struct task_list supervisor_take_jobs(struct replica *replica, unsigned most)
{
    struct supervisor *supervisor = replica->supervisor;
    struct task_list *waiting = &supervisor->waiting;
    struct task_list taken = {0};
    pthread_mutex_lock(&supervisor->mutex);
    const struct task *first = waiting->first;
    for (; most > 0 && waiting->first && shares_loan(first, waiting->first); most--) {
        if (supervisor->last_urgent == waiting->first)
            supervisor->last_urgent = NULL;
        replica->owner = first->owner;
        task_list_append(&taken, task_list_take(waiting));
    }
    pthread_mutex_unlock(&supervisor->mutex);
    return taken;
}

bool supervisor_set_ready(struct replica *replica, struct host *host)
{
    struct supervisor *supervisor = replica->supervisor;
    pthread_mutex_lock(&supervisor->mutex);
    bool was_idle = !replica->is_busy;
    replica->ready = host;
    replica->is_busy = true;
    supervisor->refs += was_idle;
    pthread_mutex_unlock(&supervisor->mutex);
    return was_idle;
}

struct supervisor *supervisor_release(struct replica *replica)
{
    struct supervisor *supervisor = replica->supervisor;
    pthread_mutex_lock(&supervisor->mutex);
    assert(replica->is_busy);
    replica->is_busy = false;
    if (replica->ready && replica->ready->is_spent)
        event_active(supervisor->start_event, EV_READ, 0);
    pthread_mutex_unlock(&supervisor->mutex);
    return supervisor;
}
