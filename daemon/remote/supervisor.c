#include "daemon/remote/supervisor.h"

#include "daemon/base/clock.h"
#include "daemon/base/offload.h"
#include "daemon/runtime/job/wait_count.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A host that dies young is followed by the next at once, and then after longer and longer. */
enum {
    YOUNG_NS = 1000000000,
    FIRST_PAUSE_NS = 2000000,
    LONGEST_PAUSE_NS = 250000000,
    BARREN_MAX = 3,
};

/* Fails a job whose kernel has not run, and gives it up. */
static void turn_away(struct job *job, struct error *error)
{
    outcome_fail_with(&job->outcome, error);
    job_schedule(job);
}

static unsigned posts_in_use(const struct supervisor *supervisor)
{
    return supervisor->fenced->is_single_threaded ? supervisor->post_count : 1;
}

/* Sets the post's host that jobs go to, and returns those that have waited. */
static struct task_list open_doors(struct host_post *post, struct host *host)
{
    struct supervisor *supervisor = post->supervisor;
    pthread_mutex_lock(&supervisor->mutex);
    struct task_list waiting = supervisor->waiting;
    supervisor->waiting = (struct task_list){0};
    supervisor->last_urgent = NULL;
    post->ready = host;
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
            turn_away(job, outcome_error(&job->outcome, release->error->code,
                                         "no host for the plugin would start: %s",
                                         release->error->message));
        else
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
    if (offload_is_needed(supervisor->user->uid))
        offload(supervisor->user->uid, &release->work);
    else
        run_release(&release->work);
}

/* Starting hosts */

/* Unless it has another host that they can wait for. Takes over the error. */
static void turn_all_away(struct supervisor *supervisor, struct error *error)
{
    for (unsigned i = 0; i < posts_in_use(supervisor); i++) {
        if (supervisor->posts[i].host) {
            error_unref(error);
            return;
        }
    }
    supervisor->barren = 0;
    release_jobs(supervisor, open_doors(supervisor->posts, NULL), error);
    defer_run();
    executor_let_run(supervisor->fenced->remote->executor);
}

/* One without a host, if more jobs wait than hosts are starting. */
static struct host_post *post_to_fill(struct supervisor *supervisor)
{
    struct host_post *vacant = NULL;
    pthread_mutex_lock(&supervisor->mutex);
    const struct task *unserved = supervisor->waiting.first;
    for (unsigned i = posts_in_use(supervisor); unserved && i-- > 0;) {
        struct host_post *post = &supervisor->posts[i];
        if (!post->host)
            vacant = post;
        else if (!post->ready)
            unserved = unserved->next;
    }
    pthread_mutex_unlock(&supervisor->mutex);
    return unserved ? vacant : NULL;
}

/* Returns whether it has started one. */
static bool fill(struct host_post *post)
{
    struct supervisor *supervisor = post->supervisor;
    struct fenced_plugin *fenced = supervisor->fenced;
    uint64_t now = now_ns();
    if (now > supervisor->not_before + YOUNG_NS)
        supervisor->barren = 0; /* the jobs that those hosts were for have gone */
    if (supervisor->barren >= BARREN_MAX) {
        turn_all_away(supervisor, error_new(-EOWNERDEAD, "%s", supervisor->fate));
        return false;
    }
    struct timeval delay = timeval_of(supervisor->not_before - now);
    if (now < supervisor->not_before && event_add(supervisor->summons, &delay) == 0)
        return false;

    struct error *error = NULL;
    post->host =
        host_start(fenced->remote, supervisor->user, &fenced->launcher, &post->keeper, &error);
    supervisor->started = now;
    if (!post->host) {
        turn_all_away(supervisor, error);
        return false;
    }
    post->host->plugin = &fenced->plugin;
    return true;
}

static bool start_in_turn(struct share_entry *entry, uint64_t deadline)
{
    (void)deadline;
    struct host_post *post = post_to_fill(container_of(entry, struct supervisor, starting));
    return post && fill(post);
}

static void summoned(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct supervisor *supervisor = context;
    supervisor->starting.serve = start_in_turn;
    loop_share_serve(supervisor->fenced->remote->share_of(supervisor->user), &supervisor->starting);
}

/* A program that is its own host may declare something else each time. */
static bool is_same_plugin(const struct fenced_plugin *fenced, const struct host *host,
                           const void *manifest, size_t size)
{
    return host->is_single_threaded == fenced->is_single_threaded &&
           size == fenced->manifest_size && memcmp(manifest, fenced->manifest, size) == 0;
}

static void host_ready(struct host_keeper *keeper, struct host *host, const void *manifest,
                       size_t size)
{
    struct host_post *post = container_of(keeper, struct host_post, keeper);
    if (!is_same_plugin(post->supervisor->fenced, host, manifest, size)) {
        host_kill(host, "it declared other kernels than the first");
        host_abandon(host);
        return;
    }
    release_jobs(post->supervisor, open_doors(post, host), NULL);
}

void supervisor_adopt(struct supervisor *supervisor)
{
    struct host_post *post = supervisor->posts;
    supervisor->started = now_ns();
    post->host->keeper = &post->keeper;
    post->host->plugin = &supervisor->fenced->plugin;
    open_doors(post, post->host);
}

/* Deaths */

/* Under the plugin's mutex. NULL if there is none for exactly that owner. */
static struct supervisor *find(struct fenced_plugin *fenced, const struct user *user,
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
        find(fenced, owner->user, owner) || supervisor_new(fenced, owner->user, owner);
    pthread_mutex_unlock(&fenced->mutex);
    return is_isolated;
}

/* The innocent too, since the guilty one may come back as a new session again and again. */
static void isolate_owners(struct fenced_plugin *fenced, const struct task_list *jobs)
{
    const struct owner *last = NULL;
    for (const struct task *task = jobs->first; task; last = task->owner, task = task->next)
        if (task->owner != last)
            supervisor_isolate(fenced, task->owner);
}

static void vacate(struct host_post *post)
{
    pthread_mutex_lock(&post->supervisor->mutex);
    post->ready = NULL;
    pthread_mutex_unlock(&post->supervisor->mutex);
    post->host = NULL;
    event_active(post->supervisor->summons, EV_READ, 0);
}

static void set_aside(struct host_keeper *keeper, struct host *host)
{
    struct host_post *post = container_of(keeper, struct host_post, keeper);
    vacate(post);
    host_lock(host);
    if (host->when_idle)
        defer(g_steal_pointer(&host->when_idle));
    host_unlock(host);
    host->keeper = &post->supervisor->aside_keeper;
    LIST_INSERT_HEAD(&post->supervisor->aside, host, aside_link);
}

static void aside_died(struct host_keeper *keeper, struct host *host, const struct task_list *jobs)
{
    (void)keeper, (void)jobs;
    LIST_REMOVE(host, aside_link);
}

static void back_off(struct supervisor *supervisor)
{
    uint64_t now = now_ns();
    if (now - supervisor->started > YOUNG_NS)
        supervisor->pause = 0;
    supervisor->not_before = now + supervisor->pause;
    supervisor->pause = supervisor->pause ? 2 * supervisor->pause : FIRST_PAUSE_NS;
    if (supervisor->pause > LONGEST_PAUSE_NS)
        supervisor->pause = LONGEST_PAUSE_NS;
}

static void host_died(struct host_keeper *keeper, struct host *host, const struct task_list *jobs)
{
    struct host_post *post = container_of(keeper, struct host_post, keeper);
    struct supervisor *supervisor = post->supervisor;
    if (supervisor->fenced->is_kept && !supervisor->owner)
        isolate_owners(supervisor->fenced, jobs);
    vacate(post);

    back_off(supervisor);
    supervisor->barren = host->used ? 0 : supervisor->barren + 1;
    if (host->overdue)
        supervisor->barren = BARREN_MAX;
    (void)snprintf(supervisor->fate, sizeof supervisor->fate, "%s %s",
                   host->unfit ? "the plugin" : "the last",
                   host->unfit ? host->unfit->message : host->fate);
}

/* Supervisors */

/* Other threads call this under the plugin's mutex. */
struct supervisor *supervisor_new(struct fenced_plugin *fenced, struct user *user,
                                  const struct owner *owner)
{
    unsigned count = fenced->remote->worker_threads->cpu_slot_count;
    struct supervisor *supervisor = malloc(sizeof *supervisor + count * sizeof *supervisor->posts);
    struct event *summons =
        supervisor ? event_new(fenced->remote->loop, -1, 0, summoned, supervisor) : NULL;
    if (!summons) {
        free(supervisor);
        return NULL;
    }
    *supervisor = (struct supervisor){
        .refs = 1,
        .fenced = fenced,
        .user = user,
        .owner = owner,
        .summons = summons,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .aside_keeper.died = aside_died,
        .post_count = count,
    };
    for (unsigned i = 0; i < count; i++)
        supervisor->posts[i] = (struct host_post){.supervisor = supervisor,
                                                  .keeper = {host_ready, host_died, set_aside}};
    LIST_INSERT_HEAD(&fenced->supervisors, supervisor, link);
    fenced->isolated_count += owner != NULL;
    return supervisor;
}

void supervisor_unref(struct supervisor *supervisor)
{
    if (atomic_fetch_sub(&supervisor->refs, 1) == 1) {
        pthread_mutex_destroy(&supervisor->mutex);
        free(supervisor);
    }
}

void supervisor_end(struct supervisor *supervisor)
{
    struct fenced_plugin *fenced = supervisor->fenced;
    pthread_mutex_lock(&fenced->mutex);
    LIST_REMOVE(supervisor, link);
    fenced->isolated_count -= supervisor->owner != NULL;
    pthread_mutex_unlock(&fenced->mutex);
    for (unsigned i = 0; i < supervisor->post_count; i++)
        if (supervisor->posts[i].host)
            host_retire(supervisor->posts[i].host);
    for (struct host *host; (host = LIST_FIRST(&supervisor->aside));) {
        LIST_REMOVE(host, aside_link);
        host_retire(host);
    }
    loop_share_leave(&supervisor->starting);
    event_free(supervisor->summons);
    supervisor_unref(supervisor);
}

void supervisor_forget_owner(struct fenced_plugin *fenced, const struct owner *owner)
{
    pthread_mutex_lock(&fenced->mutex);
    struct supervisor *supervisor = find(fenced, owner->user, owner);
    pthread_mutex_unlock(&fenced->mutex);
    if (supervisor)
        supervisor_end(supervisor);
}

/* Jobs */

/* Makes it if need be, and locks it. NULL without memory. The job keeps it. */
static struct supervisor *lock_supervisor_of(const struct job *job)
{
    struct fenced_plugin *fenced = fenced_of(job->kernel);
    const struct owner *owner = job->task.owner;
    pthread_mutex_lock(&fenced->mutex);
    struct supervisor *supervisor =
        fenced->isolated_count > 0 ? find(fenced, owner->user, owner) : NULL;
    if (!supervisor && !(supervisor = find(fenced, owner->user, NULL)))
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
    struct host *host = supervisor->posts->ready ? host_ref(supervisor->posts->ready) : NULL;
    pthread_mutex_unlock(&supervisor->mutex);
    return host;
}

/* Those of high priority go ahead of the rest. */
static void add_waiting(struct supervisor *supervisor, struct task *task)
{
    struct task_list *waiting = &supervisor->waiting;
    bool is_urgent = task_priority(task) == PHL_PRIORITY_HIGH;
    struct task **placement =
        supervisor->last_urgent ? &supervisor->last_urgent->next : &waiting->first;
    if (is_urgent)
        supervisor->last_urgent = task;
    if (!is_urgent || !*placement) {
        task_list_append(waiting, task);
    } else {
        task->next = *placement;
        *placement = task;
    }
}

/* Whether other owners' jobs have all single-threaded hosts, and there is room for more of those.
 */
static bool is_crowded(const struct supervisor *supervisor, const struct owner *owner)
{
    const struct fenced_plugin *fenced = supervisor->fenced;
    if (!fenced->is_single_threaded || !fenced->is_kept || supervisor->owner ||
        (fenced->isolated_count + 1) * supervisor->post_count > limit_of(USER_HOSTS) / 2)
        return false;
    for (unsigned i = 0; i < supervisor->post_count; i++)
        if (!supervisor->posts[i].is_busy || supervisor->posts[i].owner == owner)
            return false;
    return true;
}

struct supervisor *supervisor_keep(struct job *job)
{
    bool is_single_threaded = fenced_of(job->kernel)->is_single_threaded;
    struct supervisor *supervisor = lock_supervisor_of(job);
    if (supervisor && is_crowded(supervisor, job->task.owner)) {
        pthread_mutex_unlock(&supervisor->mutex);
        supervisor_isolate(fenced_of(job->kernel), job->task.owner);
        supervisor = lock_supervisor_of(job);
    }
    if (!supervisor) {
        turn_away(job, outcome_error(&job->outcome, -ENOMEM, "the daemon is out of memory"));
        return NULL;
    }
    bool waits = is_single_threaded || !supervisor->posts->ready;
    if (is_single_threaded)
        supervisor->refs++;
    else if (waits && !supervisor->waiting.first)
        event_active(supervisor->summons, EV_READ, 0);
    if (waits)
        add_waiting(supervisor, &job->task);
    pthread_mutex_unlock(&supervisor->mutex);
    if (!waits)
        job_schedule(job);
    return is_single_threaded ? supervisor : NULL;
}

/* This worker's own goes first, since its thread sleeps on this core. */
struct host_post *supervisor_match(struct supervisor *supervisor, struct job **job,
                                   struct host **host)
{
    struct host_post *found = NULL;
    bool has_vacancy = false;
    pthread_mutex_lock(&supervisor->mutex);
    for (unsigned i = 0; supervisor->waiting.first && !found && i < supervisor->post_count; i++) {
        struct host_post *post = &supervisor->posts[(worker_index() + i) % supervisor->post_count];
        has_vacancy |= !post->ready;
        found = post->ready && !post->is_busy ? post : NULL;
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
        event_active(supervisor->summons, EV_READ, 0);
    }
    pthread_mutex_unlock(&supervisor->mutex);
    return found;
}

struct supervisor *supervisor_release(struct host_post *post)
{
    struct supervisor *supervisor = post->supervisor;
    pthread_mutex_lock(&supervisor->mutex);
    post->is_busy = false;
    pthread_mutex_unlock(&supervisor->mutex);
    return supervisor;
}
