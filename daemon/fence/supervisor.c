#include "daemon/fence/supervisor.h"

#include "daemon/core/clock.h"
#include "daemon/core/gate.h"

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
static void turn_away(struct job *job, struct fault *fault)
{
    outcome_fail_with(&job->outcome, fault);

    job_schedule(job);
}

/* Sets the host that jobs go to, and returns those that have waited. */
static struct task_list open_doors(struct supervisor *supervisor, struct host *host)
{
    pthread_mutex_lock(&supervisor->fenced->mutex);
    struct task_list waiting = supervisor->waiting;
    supervisor->waiting = (struct task_list){0};
    supervisor->ready = host;
    pthread_mutex_unlock(&supervisor->fenced->mutex);
    return waiting;
}

static void turn_all_away(struct supervisor *supervisor, int code)
{
    struct task_list waiting = open_doors(supervisor, NULL);
    supervisor->barren = 0;
    for (struct task *task; (task = task_list_take(&waiting));)
        turn_away(job_of_task(task),
                  outcome_error(&job_of_task(task)->outcome, code,
                                "no host for the plugin would start: %s", supervisor->fate));
    defer_run();
    executor_let_run(supervisor->fenced->fence->executor);
}

static void summoned(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct supervisor *supervisor = context;
    struct fenced *fenced = supervisor->fenced;
    pthread_mutex_lock(&fenced->mutex);
    bool wanted = supervisor->waiting.first;
    pthread_mutex_unlock(&fenced->mutex);
    if (!wanted || supervisor->host)
        return;
    uint64_t now = now_ns();
    if (now > supervisor->not_before + YOUNG_NS)
        supervisor->barren = 0; /* the jobs that those hosts were for have gone */
    if (supervisor->barren >= BARREN_MAX) {
        turn_all_away(supervisor, -EOWNERDEAD);
        return;
    }
    struct timeval delay = timeval_of(supervisor->not_before - now);
    if (now < supervisor->not_before && event_add(supervisor->summons, &delay) == 0)
        return;

    int error = host_start(fenced->fence, supervisor->domain, fenced->image, &supervisor->keeper,
                           &supervisor->host);
    supervisor->started = now;
    if (error) {
        (void)snprintf(supervisor->fate, sizeof supervisor->fate, "%s", strerrordesc_np(-error));
        turn_all_away(supervisor, error);
    } else {
        supervisor->host->plugin = &fenced->plugin;
    }
}

static void host_ready(struct host_keeper *keeper, const void *manifest, size_t size)
{
    (void)manifest, (void)size; /* the image is the same */
    struct supervisor *supervisor = container_of(keeper, struct supervisor, keeper);
    struct task_list waiting = open_doors(supervisor, supervisor->host);
    for (struct task *task; (task = task_list_take(&waiting));)
        job_schedule(job_of_task(task));
}

static void host_died(struct host_keeper *keeper, struct host *host)
{
    struct supervisor *supervisor = container_of(keeper, struct supervisor, keeper);
    pthread_mutex_lock(&supervisor->fenced->mutex);
    supervisor->ready = NULL;
    pthread_mutex_unlock(&supervisor->fenced->mutex);
    supervisor->host = NULL;

    uint64_t now = now_ns();
    if (now - supervisor->started > YOUNG_NS)
        supervisor->pause = 0;
    supervisor->not_before = now + supervisor->pause;
    supervisor->pause = supervisor->pause ? 2 * supervisor->pause : FIRST_PAUSE_NS;
    if (supervisor->pause > LONGEST_PAUSE_NS)
        supervisor->pause = LONGEST_PAUSE_NS;

    supervisor->barren = host->used ? 0 : supervisor->barren + 1;
    if (host->overdue)
        supervisor->barren = BARREN_MAX;
    (void)snprintf(supervisor->fate, sizeof supervisor->fate, "%s %s",
                   host->unfit_code ? "the plugin" : "the last",
                   host->unfit_code ? host->unfit.text : host->fate);
    event_active(supervisor->summons, EV_READ, 0);
}

void supervisor_adopt(struct supervisor *supervisor)
{
    supervisor->started = now_ns();
    supervisor->host->keeper = &supervisor->keeper;
    supervisor->host->plugin = &supervisor->fenced->plugin;
    open_doors(supervisor, supervisor->host);
}

static struct supervisor *supervisor_new(struct fenced *fenced, struct domain *domain)
{
    struct supervisor *supervisor = malloc(sizeof *supervisor);
    struct event *summons =
        supervisor ? event_new(fenced->fence->loop, -1, 0, summoned, supervisor) : NULL;
    if (!summons) {
        free(supervisor);
        return NULL;
    }
    *supervisor = (struct supervisor){
        .fenced = fenced,
        .domain = domain,
        .summons = summons,
        .keeper = {host_ready, host_died},
    };
    SLIST_INSERT_HEAD(&fenced->supervisors, supervisor, link);
    return supervisor;
}

/* Under the plugin's mutex. */
static struct supervisor *find(struct fenced *fenced, struct domain *domain)
{
    struct supervisor *supervisor = SLIST_FIRST(&fenced->supervisors);
    while (supervisor && supervisor->domain != domain)
        supervisor = SLIST_NEXT(supervisor, link);
    return supervisor ? supervisor : supervisor_new(fenced, domain);
}

struct supervisor *supervisor_of(struct fenced *fenced, struct domain *domain)
{
    pthread_mutex_lock(&fenced->mutex);
    struct supervisor *supervisor = find(fenced, domain);
    pthread_mutex_unlock(&fenced->mutex);
    return supervisor;
}

struct host *supervisor_host(const struct job *job)
{
    struct fenced *fenced = fenced_of(job->kernel);
    pthread_mutex_lock(&fenced->mutex);
    struct supervisor *supervisor = find(fenced, job->task.owner->domain);
    struct host *host = supervisor && supervisor->ready ? host_ref(supervisor->ready) : NULL;
    pthread_mutex_unlock(&fenced->mutex);
    return host;
}

bool supervisor_keep(struct job *job)
{
    struct fenced *fenced = fenced_of(job->kernel);
    pthread_mutex_lock(&fenced->mutex);
    struct supervisor *supervisor = find(fenced, job->task.owner->domain);
    bool has_host = supervisor && supervisor->ready;
    if (supervisor && !has_host) {
        if (!supervisor->waiting.first)
            event_active(supervisor->summons, EV_READ, 0);
        task_list_append(&supervisor->waiting, &job->task);
    }
    pthread_mutex_unlock(&fenced->mutex);
    if (!supervisor)
        turn_away(job, outcome_error(&job->outcome, -ENOMEM, "the daemon is out of memory"));
    return !has_host;
}

void supervisor_free(struct supervisor *supervisor)
{
    if (supervisor->host)
        host_retire(supervisor->host);
    event_free(supervisor->summons);
    free(supervisor);
}
