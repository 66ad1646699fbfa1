/* A kernel as the core sees it: something to step, and what it declares about its jobs. */
#pragma once

#include "daemon/core/defer.h"

#include <phalanstery/plugin.h>

#include <stdatomic.h>

struct job;

/* The code that kernels live in. Its work is deferred when the last reference goes. */
struct module {
    atomic_size_t refs;
    struct work unload;
};

/*
 * How a kernel in another process is stepped. Each call is made by the job's owner, and one that
 * takes the job passes it on in its own time: to the scheduler, or to job_stepped() or job_end().
 */
struct remote {
    /* Precedes both others, and the job's start. Returns false if it took the job instead. */
    bool (*admit)(struct job *job);
    /* Takes the job for one step. */
    void (*step)(struct job *job);
    /* For a job that started and is about to end. Returns true if it took the job. */
    bool (*clean_up)(struct job *job);
};

struct kernel {
    const char *name;                  /* lasts as long as the process */
    struct module *module;             /* NULL for the daemon's own */
    const struct remote *remote;       /* if not NULL, in place of the next two */
    phl_step (*step)(struct job *job); /* if NULL, that of `def` */
    void (*cleanup)(struct job *job);  /* for each job that started; may be NULL */
    void (*dispose)(struct job *job);  /* for each job, after its outcome is set; may be NULL */
    const struct phl_api *api;         /* these two go into each job's face */
    phl_kernel self;
    bool plain; /* it has only the step of `def` and a small state, and declares nothing to check */
    phl_kernel_def def; /* the core reads the step, state size, fields, operands and flags */
};

enum {
    PLAIN_STATE_MAX = 256
};

/* What `plain` should be, once the rest is filled in. */
bool kernel_is_plain(const struct kernel *kernel);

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

/* Refuses a job whose arguments or accesses are not what its kernel declares, and obeys its flags.
 */
void kernel_check(struct job *job);
