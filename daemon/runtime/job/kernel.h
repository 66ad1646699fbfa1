/* A kernel as the core sees it: something to step, and what it declares about its jobs. */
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
    uint64_t id; /* no other has it, and it is not 0 */
    uint64_t float_mode;
    void (*enter)(const struct context *context);
};

/* The code that kernels live in. Its work is deferred when the last reference goes. */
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
    /* As the `intercept` of an outcome's type. */
    int (*intercept)(struct job *job);
    /* A ticket has signalled the job's gate. The caller has a reference, but is not the owner. */
    void (*granted)(struct job *job);
};

struct kernel {
    const char *name;                  /* lasts as long as the process */
    struct module *module;             /* NULL for the daemon's own */
    const struct remote_ops *remote;   /* if not NULL, in place of the next two */
    phl_step (*step)(struct job *job); /* if NULL, that of `def` */
    void (*cleanup)(struct job *job);  /* for each job that started; may be NULL */
    void (*dispose)(struct job *job);  /* for each job, after its outcome is set; may be NULL */
    const struct context *context;     /* NULL unless it shares threads with other plugins */
    const struct phl_api *api;         /* these two go into each job's face */
    phl_kernel self;
    bool is_plain;     /* it has only the step of `def`, and no flags. False is always safe */
    bool declares;     /* fields or operands */
    bool checks_bytes; /* it has a field in which not all bytes will do */

    phl_kernel_def def; /* the core reads the step, state, fields, operands and flags */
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

/* References that are taken ahead, for a batch of jobs. All zeros holds none. */
struct module_credit {
    struct module *module;
    size_t left;
};

static inline void module_credit_return(struct module_credit *credit)
{
    if (credit->left > 0)
        module_unref(credit->module, credit->left);
    credit->left = 0;
}

static inline void module_credit_spend(struct module_credit *credit, struct module *module)
{
    enum {
        AHEAD = 64
    };
    if (credit->module != module || credit->left == 0) {
        module_credit_return(credit);
        *credit = (struct module_credit){module, AHEAD};
        if (module)
            atomic_fetch_add_explicit(&module->refs, AHEAD, memory_order_relaxed);
    }
    credit->left--;
}
