/*
 * Plugins that run outside the daemon, each in a host process for every user who calls it.
 * All of this is for the event loop. The workers reach hosts through the kernels: see batch.c.
 */
#pragma once

#include "daemon/plugin/plugin.h"
#include "daemon/sched/executor.h"

#include <event2/event.h>

/* In nanoseconds. A change applies to the waits that begin after it. */
struct fence_patience {
    uint64_t start; /* for a plugin's constructors and init hook */
    uint64_t grace; /* for code that has been told to stop */
};

struct fence {
    /* Whoever makes it fills in these. */
    struct event_base *loop;
    struct executor *executor; /* NULL once no job is left */
    unsigned workers;          /* the most threads that may ever run steps */
    const struct fence_patience *patience;
    int (*store_fd)(struct domain *domain);
    void (*warn)(const char *plugin, const char *format, ...) /* the plugin may be NULL */
        __attribute__((format(printf, 2, 3)));

    int interruptions_fd;
    _Atomic uint64_t *interruptions; /* NULL until fence_init() has succeeded */
    LIST_HEAD(, host) hosts;         /* that have not been reaped */
    uint64_t host_count;
    uint64_t host_deaths; /* other than by unloading */
    bool stopping;
};

/* Before any job exists. 0 or a negative errno. */
int fence_init(struct fence *fence);

/* Kills every host, and starts no more. */
void fence_stop(struct fence *fence);

/* All its plugins have been let go. Runs the loop until their hosts have ended. */
void fence_deinit(struct fence *fence);

/* A load in progress. Its maker fills in `finished`, which gets a reference or an error. */
struct fence_load {
    void (*finished)(struct fence_load *load, struct plugin *plugin, int error, const char *why);
    struct fenced *fenced;
};

/* Starts a host for the domain. Unless this returns a negative errno, `finished` follows. */
int fence_load(struct fence *fence, struct domain *domain, int file, struct fence_load *load,
               struct complaint *why);

/* Then it does not. */
void fence_load_abandon(struct fence_load *load);

/* The living host for the kernel and user of a job that has not ended, or NULL. */
struct host *fence_host_of(struct fence *fence, const struct job *job);
