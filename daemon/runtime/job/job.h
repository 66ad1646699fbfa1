/*
 * A job, as data. build.h makes one, and lifecycle.h takes it from its launch to its end.
 *
 * One thread at a time *controls* a job: first the one that builds it, then each worker that takes
 * it from a scheduler. Only that thread uses the fields that are not atomic or constant, so they
 * need no lock. Nobody controls a job that is parked (wait_count.h). Other threads change a job in
 * two ways only: they signal it, or they settle its outcome, which signals it too.
 *
 * A client's job holds a reference to itself until it ends. A child holds none: its parent's scope
 * keeps it, and the parent outlasts it.
 *
 * A job is one object from a slab. Its *body*, which is its arguments and its state block, follows
 * this struct, and then come its buffers and its dependencies. Only if those are too large do they
 * get allocations of their own.
 */
#pragma once

#include "daemon/runtime/job/kernel.h"
#include "daemon/runtime/slab/slab.h"
#include "daemon/runtime/task/scheduler.h"
#include "daemon/runtime/user/user.h"
#include "daemon/runtime/value/buffer.h"

/* lifecycle.c has the transitions. No other file makes one. */
enum job_state {
    JOB_BUILDING,  /* it is getting its accesses and dependencies */
    JOB_QUEUED,    /* it has not started, and waits for its turn or for a worker */
    JOB_FORWARDED, /* a host has it, and decides when it starts and ends */
    JOB_RUNNING,   /* its kernel is in a step */
    JOB_SUSPENDED, /* it has started, and waits for its next step */
    JOB_ENDING,    /* its kernel has returned or will never run; its children may still go on */
    JOB_ENDED,     /* its outcome has stopped */
};

/* What a suspended job has asked to wait for. Only those after WAIT_CHILD need arrange_wait(). */
enum job_wait {
    WAIT_NOTHING,
    WAIT_CHILDREN,
    WAIT_CHILD, /* a faster WAIT_OUTCOME */
    WAIT_OUTCOME,
    WAIT_ANY,
    WAIT_BUFFER,
    WAIT_SIGNAL, /* see job_await_signal() */
};

/* The bits of `extras`. All jobs take one path, and skip what they lack with a test of these. */
enum {
    JOB_HAS_LINKS = 1 << 0,   /* accesses or dependencies */
    JOB_HAS_OPTIONS = 1 << 1, /* a hook, metadata, a named executor, a host or a separate body */
    JOB_IMPORTED = 1 << 2,    /* see import.h */
};

struct job {
    struct outcome outcome;

    /* These share a cache line, so that waking the job touches no other. */
    _Atomic uint64_t wait_count;
    struct task task;

    struct job *parent;
    uint64_t new_waits; /* added to `wait_count` when the job parks */
    _Atomic(struct scope *) scope;
    _Atomic(struct metadata *) metadata;
    struct error *error;    /* that it is going to end with, or NULL */
    struct buffer *buffers; /* its dependencies follow them */
    uint32_t access_count;
    uint32_t after_count;
    uint8_t cache_lines; /* its size in the slab */
    uint8_t flags;       /* PHL_DETACHED and so on */
    uint8_t extras;      /* JOB_HAS_LINKS and so on */
    bool has_separate_body;
    union {
        bool has_views;     /* an imported job that has no buffers yet */
        uint8_t hand_backs; /* how often a host has returned this fenced job unstarted */
    };

    /* Only lifecycle.c writes these. */
    _Atomic uint8_t state;  /* an enum job_state */
    uint8_t wait;           /* an enum job_wait */
    bool ignores_interrupt; /* it has acted on a cancel or a timeout, or is past them */
    atomic_bool is_paused;  /* whoever clears this signals the job */
    atomic_bool kept_going; /* it was told to stop, and asked for another step all the same */

    uint32_t pid;

    /* The rest does not start as zeros. */
    const struct kernel *kernel;
    phl_id parent_id;
    phl_job abi; /* what its kernel is handed; `args` is also the start of the body */
};

/* Any thread may ask, but the answer lasts only for the one that controls the job. */
static inline enum job_state job_state(const struct job *job)
{
    return atomic_load_explicit(&job->state, memory_order_relaxed);
}

static inline bool outcome_is_job(const struct outcome *outcome)
{
    return outcome->type->is_job;
}

static inline struct job *job_of(struct outcome *outcome)
{
    return container_of(outcome, struct job, outcome);
}

static inline bool job_is_imported(const struct job *job)
{
    return job->extras & JOB_IMPORTED;
}

static inline void *job_args(const struct job *job)
{
    return (void *)job->abi.args;
}

static inline void *job_state_block(const struct job *job)
{
    return job->abi.state;
}

/* A canary follows the last byte of the state block. See violation.h. */
#define STATE_CANARY UINT64_C(0x9d9d9d9d9d9d9d9d)
enum {
    STATE_CANARY_SIZE = 2 * sizeof(canary_word)
};

/* These three are for a job that has a state block. */
static inline canary_word *job_state_canary(const struct job *job)
{
    return (canary_word *)((char *)job_state_block(job) + job->kernel->def.state_size);
}

static inline void job_set_state_canary(struct job *job)
{
    canary_word *words = job_state_canary(job);
    words[0] = words[1] = STATE_CANARY;
}

static inline bool job_state_block_is_intact(const struct job *job)
{
    const canary_word *words = job_state_canary(job);
    return words[0] == STATE_CANARY && words[1] == STATE_CANARY;
}

static inline struct buffer *job_buffers(const struct job *job)
{
    return job->buffers;
}

static inline struct dependency *job_dependencies(const struct job *job)
{
    return (struct dependency *)(job->buffers + job->access_count);
}

/* Like outcome_unref(), but faster for a job that has ended as done. Does not accept NULL. */
static inline void job_unref(struct job *job)
{
    struct outcome *outcome = &job->outcome;
    if (atomic_fetch_sub_explicit(&outcome->refs, 1, memory_order_acq_rel) > 1)
        return;
    uint32_t word = outcome_word(outcome) & ~(uint32_t)OUTCOME_WATCHED;
    if (likely(word == (PHL_DONE | OUTCOME_STARTED | OUTCOME_STOPPED) &&
               !((uintptr_t)atomic_load_explicit(&job->scope, memory_order_relaxed) |
                 job->has_separate_body |
                 (uintptr_t)atomic_load_explicit(&job->metadata, memory_order_relaxed))))
        slab_free(job, job->cache_lines);
    else
        outcome_destroy(outcome);
}

/*
 * Takes over the error, which the job will end with. An earlier one stays, unless that is a cancel
 * and this is not. Returns PHL_ERROR, for a step to return.
 */
phl_step job_fail(struct job *job, struct error *error);

/* Fails a job that is being built. Only the first reason counts. */
void job_refuse(struct job *job, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Like job_refuse(), with the code and the message of an error, which it takes over. */
void job_refuse_for(struct job *job, struct error *error);
