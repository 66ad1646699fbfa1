#include "daemon/fence/site.h"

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
    if (job->stage == JOB_STEPPING)
        job->stage = JOB_ENDING;
    job_schedule(job);
}

/* Sets the host that jobs go to, and returns those that have waited. */
static struct job_list open_doors(struct site *site, struct host *host)
{
    pthread_mutex_lock(&site->fenced->mutex);
    struct job_list waiting = site->waiting;
    site->waiting = (struct job_list){0};
    site->ready = host;
    pthread_mutex_unlock(&site->fenced->mutex);
    return waiting;
}

static void turn_all_away(struct site *site, int code)
{
    struct job_list waiting = open_doors(site, NULL);
    site->barren = 0;
    for (struct job *job; (job = job_list_take(&waiting));)
        turn_away(job, outcome_error(&job->outcome, code, "no host for the plugin would start: %s",
                                     site->fate));
    defer_run();
    executor_let_run(site->fenced->fence->executor);
}

static void summoned(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct site *site = context;
    struct fenced *fenced = site->fenced;
    pthread_mutex_lock(&fenced->mutex);
    bool wanted = site->waiting.first;
    pthread_mutex_unlock(&fenced->mutex);
    if (!wanted || site->host)
        return;
    uint64_t now = now_ns();
    if (now > site->not_before + YOUNG_NS)
        site->barren = 0; /* the jobs that those hosts were for have gone */
    if (site->barren >= BARREN_MAX) {
        turn_all_away(site, -EOWNERDEAD);
        return;
    }
    struct timeval delay = timeval_of(site->not_before - now);
    if (now < site->not_before && event_add(site->summons, &delay) == 0)
        return;

    int error = host_start(fenced->fence, site->domain, fenced->image, &site->keeper, &site->host);
    site->started = now;
    if (error) {
        (void)snprintf(site->fate, sizeof site->fate, "%s", strerrordesc_np(-error));
        turn_all_away(site, error);
    } else {
        site->host->plugin = &fenced->plugin;
    }
}

static void host_ready(struct host_keeper *keeper, const void *manifest, size_t size)
{
    (void)manifest, (void)size; /* the image is the same */
    struct site *site = container_of(keeper, struct site, keeper);
    struct job_list waiting = open_doors(site, site->host);
    for (struct job *job; (job = job_list_take(&waiting));)
        job_schedule(job);
}

static void host_died(struct host_keeper *keeper, struct host *host)
{
    struct site *site = container_of(keeper, struct site, keeper);
    pthread_mutex_lock(&site->fenced->mutex);
    site->ready = NULL;
    pthread_mutex_unlock(&site->fenced->mutex);
    site->host = NULL;

    uint64_t now = now_ns();
    if (now - site->started > YOUNG_NS)
        site->pause = 0;
    site->not_before = now + site->pause;
    site->pause = site->pause ? 2 * site->pause : FIRST_PAUSE_NS;
    if (site->pause > LONGEST_PAUSE_NS)
        site->pause = LONGEST_PAUSE_NS;

    site->barren = atomic_load(&host->used) ? 0 : site->barren + 1;
    if (host->overdue)
        site->barren = BARREN_MAX;
    (void)snprintf(site->fate, sizeof site->fate, "%s %s",
                   host->unfit_code ? "the plugin" : "the last",
                   host->unfit_code ? host->unfit.text : host->fate);
    event_active(site->summons, EV_READ, 0);
}

void site_adopt(struct site *site)
{
    site->started = now_ns();
    site->host->keeper = &site->keeper;
    site->host->plugin = &site->fenced->plugin;
    open_doors(site, site->host);
}

static struct site *site_new(struct fenced *fenced, struct domain *domain)
{
    struct site *site = malloc(sizeof *site);
    struct event *summons = site ? event_new(fenced->fence->loop, -1, 0, summoned, site) : NULL;
    if (!summons) {
        free(site);
        return NULL;
    }
    *site = (struct site){
        .fenced = fenced,
        .domain = domain,
        .summons = summons,
        .keeper = {host_ready, host_died},
    };
    SLIST_INSERT_HEAD(&fenced->sites, site, link);
    return site;
}

/* Under the plugin's mutex. */
static struct site *find(struct fenced *fenced, struct domain *domain)
{
    struct site *site = SLIST_FIRST(&fenced->sites);
    while (site && site->domain != domain)
        site = SLIST_NEXT(site, link);
    return site ? site : site_new(fenced, domain);
}

struct site *site_of(struct fenced *fenced, struct domain *domain)
{
    pthread_mutex_lock(&fenced->mutex);
    struct site *site = find(fenced, domain);
    pthread_mutex_unlock(&fenced->mutex);
    return site;
}

struct host *site_enter(struct job *job)
{
    struct fenced *fenced = fenced_of(job->kernel);
    pthread_mutex_lock(&fenced->mutex);
    struct site *site = find(fenced, job->owner->domain);
    struct host *host = site && site->ready ? host_ref(site->ready) : NULL;
    if (site && !host) {
        if (!site->waiting.first)
            event_active(site->summons, EV_READ, 0);
        job_list_append(&site->waiting, job);
    }
    pthread_mutex_unlock(&fenced->mutex);
    if (!site) {
        turn_away(job, outcome_error(&job->outcome, -ENOMEM, "the daemon is out of memory"));
        defer_run();
    }
    return host;
}

void site_free(struct site *site)
{
    if (site->host)
        host_retire(site->host);
    event_free(site->summons);
    free(site);
}
