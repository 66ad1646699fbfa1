/* A kernel as the runtime sees it: something to step, and what it declares about its jobs. */
#pragma once

#include "daemon/base/worklist.h"

#include <phalanstery/plugin.h>

#include <stdatomic.h>

struct job;

/*
 * The state that a trusted plugin's code expects of a thread, and could leave changed for the next
 * plugin. A thread enters a context before a kernel's step, unless it is in that one already.
 */
struct context {
    uint64_t id; /* unique, and not 0 */
    uint64_t float_mode;
    void (*enter)(const struct context *context);
};

/* The loaded code that kernels live in. `unload` is deferred when the last reference goes. */
struct module {
    atomic_size_t refs;
    struct work unload;
};

/*
 * How the jobs of a kernel in another process get there. They go to SCHEDULER_REMOTE when they are
 * launched, and each time that they become ready.
 */
struct remote_ops {
    /* Takes over a job that has not started, on a thread of its executor. */
    void (*start)(struct job *job);
    /* Serves as `intercept` in the job's struct outcome_type. */
    int (*intercept)(struct job *job, bool only_unstarted);
    /* A ticket has signalled the job. The caller has a reference, but does not control the job. */
    void (*granted)(struct job *job);
};

struct kernel {
    const char *name;                  /* lasts as long as the process */
    struct module *module;             /* NULL for the daemon's own */
    const struct remote_ops *remote;   /* for a fenced kernel; replaces `step` and `cleanup` */
    phl_step (*step)(struct job *job); /* if NULL, `def.step` is called */
    void (*cleanup)(struct job *job);  /* for each job that started; may be NULL */
    void (*dispose)(struct job *job);  /* for each job, after its outcome is set; may be NULL */
    const struct context *context;     /* NULL unless it shares threads with other plugins */
    const struct phl_api *api;         /* this and `self` go into each job's `abi` */
    phl_kernel self;
    bool is_plain;              /* it has no hooks above and does not block. False is always safe */
    bool declares;              /* it declares fields or operands */
    bool checks_bytes;          /* it has a field whose bytes must be checked, a bool or a text */
    uint32_t repeated_plus_one; /* the index of the operand that repeats plus one, or 0 */

    phl_kernel_def def; /* the runtime reads the step, state, fields, operands and flags */
};

static inline void module_ref(struct module *module)
{
    if (module)
        atomic_fetch_add_explicit(&module->refs, 1, memory_order_relaxed);
}

static inline void module_unref(struct module *module, size_t count)
{
    if (module && atomic_fetch_sub_explicit(&module->refs, count, memory_order_acq_rel) == count)
        defer(&module->unload);
}

/*
 * References to a module that are taken ahead, so that a batch of jobs needs one atomic operation.
 * All zeros holds none.
 */
struct module_ref_cache {
    struct module *module;
    size_t left;
};

/* Drops the references that are left. */
static inline void module_ref_cache_flush(struct module_ref_cache *cache)
{
    if (cache->left > 0)
        module_unref(cache->module, cache->left);
    cache->left = 0;
}

/* Does what module_ref() does, out of the cache. */
static inline void module_ref_cache_take(struct module_ref_cache *cache, struct module *module)
{
    enum {
        AHEAD = 64
    };
    if (cache->module != module || cache->left == 0) {
        module_ref_cache_flush(cache);
        *cache = (struct module_ref_cache){module, AHEAD};
        if (module)
            atomic_fetch_add_explicit(&module->refs, AHEAD, memory_order_relaxed);
    }
    cache->left--;
}
