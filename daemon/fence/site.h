/*
 * A fenced plugin has a site for each user who calls it: the place where one host after another
 * runs. A job that finds no host there waits in the site, and the event loop starts one.
 */
#pragma once

#include "daemon/fence/host.h"
#include "daemon/plugin/manifest.h"
#include "daemon/sched/job_list.h"

struct fenced {
    struct plugin plugin;
    struct fence *fence;
    int image;
    struct descriptor descriptor;
    _Atomic uint32_t *costs; /* of a step of each kernel, in nanoseconds; 0 if unknown */
    pthread_mutex_t mutex;   /* guards the list of sites, and the fields of each that say so */
    SLIST_HEAD(, site) sites;

    /* The event loop's. */
    struct event *unload;
    struct fence_load *load; /* until it has loaded */
    struct host_keeper first_keeper;
};

struct site {
    struct fenced *fenced;
    struct domain *domain;
    struct event *summons;
    SLIST_ENTRY(site) link;

    /* Under the plugin's mutex. */
    struct host *ready; /* or NULL */
    struct job_list waiting;

    /* The event loop's. */
    struct host_keeper keeper;
    struct host *host; /* ready or starting, or NULL */
    uint64_t started;  /* when the last one did */
    uint64_t pause;    /* before the next but one, unless the next lasts */
    uint64_t not_before;
    unsigned barren;               /* hosts in a row that died before they ran anything */
    char fate[LIMIT_MESSAGE - 64]; /* of the last */
};

static inline struct fenced *fenced_of(const struct kernel *kernel)
{
    return container_of(kernel->module, struct fenced, plugin.module);
}

/* From any thread. Makes the site if need be, and returns NULL without memory. */
struct site *site_of(struct fenced *fenced, struct domain *domain);

/* For a job's owner. A new reference to its site's host, or NULL if this has taken the job. */
struct host *site_enter(struct job *job);

/* These are for the event loop. */

/* Takes over a host that has become ready for another keeper. */
void site_adopt(struct site *site);

/* It has no jobs. Retires its host. */
void site_free(struct site *site);
