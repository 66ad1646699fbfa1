/*
 * A fenced plugin has a supervisor for each user who calls it, which runs one host after another. A
 * job that finds no host waits with the supervisor, and the event loop starts one.
 */
#pragma once

#include "daemon/fence/host.h"
#include "daemon/plugin/manifest.h"
#include "daemon/sched/task_list.h"

struct fenced {
    struct plugin plugin;
    struct fence *fence;
    int image;
    struct descriptor descriptor;

    pthread_mutex_t mutex; /* guards the list of supervisors, and the fields of each that say so */
    SLIST_HEAD(, supervisor) supervisors;

    /* The event loop's. */
    struct event *unload;
    struct fence_load *load; /* until it has loaded */
    struct host_keeper first_keeper;
};

struct supervisor {
    struct fenced *fenced;
    struct domain *domain;
    struct event *summons;
    SLIST_ENTRY(supervisor) link;

    /* Under the plugin's mutex. */
    struct host *ready; /* or NULL */
    struct task_list waiting;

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

/* From any thread. Makes the supervisor if need be, and returns NULL without memory. */
struct supervisor *supervisor_of(struct fenced *fenced, struct domain *domain);

/* A new reference to the host that the job would go to now, or NULL. */
struct host *supervisor_host(const struct job *job);

/* For a job's owner. Takes the job if there is no such host, and schedules it when there is. */
bool supervisor_keep(struct job *job);

/* These are for the event loop. */

/* Takes over a host that has become ready for another keeper. */
void supervisor_adopt(struct supervisor *supervisor);

/* It has no jobs. Retires its host. */
void supervisor_free(struct supervisor *supervisor);
