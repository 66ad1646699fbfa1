/*
 * A job has one owner at a time: the thread that builds it, a ready queue, a worker, or nobody
 * while it is parked. Only the owner uses the fields that are not atomic or constant.
 *
 * `gate` hands a parked job to its next owner: see gate.h. Other threads change a job in two ways
 * only, by signalling the gate and by settling the outcome, which then signals the gate.
 *
 * A client's job holds a reference to itself until it ends. A child holds none: its parent's
 * family keeps it, and the parent outlasts it.
 */
#pragma once

#include "daemon/core/buffer.h"
#include "daemon/core/domain.h"
#include "daemon/core/kernel.h"
#include "daemon/core/slab.h"

enum job_stage {
    JOB_NEW,
    JOB_STEPPING,
    JOB_ENDING, /* the kernel is through, or will never run */
};

/* What the kernel asked to wait for. */
enum job_wait {
    WAIT_NOTHING,
    WAIT_CHILDREN,
    WAIT_OUTCOME,
    WAIT_BUFFER,
    WAIT_BULK, /* see bulk.h */
};

/*
 * What only some jobs have to see to as they start and end. It is settled when they are launched.
 */
enum {
    JOB_HAS_LINKS = 1 << 0,  /* accesses or dependencies */
    JOB_HAS_DUTIES = 1 << 1, /* a hook, notes, a named executor, a host or a body that is apart */
    JOB_IMPORTED = 1 << 2,   /* see import.h */
};

struct job {
    struct outcome outcome;

    /*
     * Whoever signals the gate finds all that it takes to schedule the job on the same cache line.
     */
    _Atomic uint64_t gate;
    struct task task;

    struct job *parent;
    uint64_t owed; /* signals that were arranged and are not counted in the gate yet */
    _Atomic(struct family *) family;
    _Atomic(struct notes *) notes;
    struct fault *fault;    /* how the job means to end */
    struct buffer *buffers; /* its dependencies follow them */
    uint32_t access_count;
    uint32_t after_count;
    uint8_t grains;
    uint8_t flags;
    uint8_t stage;
    uint8_t wait;
    atomic_bool noticed; /* its owner has acted on the outcome being settled from outside */
    bool apart;          /* its body and its buffers are allocations of their own */
    bool kept;           /* as a record; under the domain's lock */
    uint8_t extras;
    union {
        bool has_views;     /* of an imported one: it has no buffers yet */
        uint8_t hand_backs; /* of a remote one: how often it has come back from a host unstarted */
    };
    atomic_bool running;
    atomic_bool paused;  /* whoever clears this signals the gate */
    atomic_bool lingers; /* it was stopping, and asked for another step; the event loop resets it */
    uint32_t pid;

    /* The rest does not start as zeros. */
    const struct kernel *kernel;
    phl_id parent_id;
    phl_job face; /* what its kernel is handed; `args` is also the start of the body */
};

struct job_spec {
    const struct kernel *kernel; /* NULL refuses the job */
    const void *args;
    size_t args_size;
    size_t access_count;
    size_t after_count;
    const char *label;
    size_t label_size;
    const char *executor;
    size_t executor_size;
    uint32_t node_plus_one;
    uint64_t timeout;
    int32_t priority;
    uint32_t flags;
    struct module_credit *credit; /* may be NULL */
    bool is_small; /* job_is_small() has said so, and it has no options. This only saves checks */
    size_t extra_size; /* of an imported job: its struct import, and what follows that */
};

extern const struct outcome_type job_type;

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
    return (void *)job->face.args;
}

static inline void *job_state(const struct job *job)
{
    return job->face.state;
}

/* A canary follows the last byte of the state block. See slip.h. */
#define STATE_CANARY UINT64_C(0x9d9d9d9d9d9d9d9d)
enum {
    STATE_CANARY_SIZE = 2 * sizeof(canary_word)
};

/* These three are for a job that has a state block. */
static inline canary_word *job_state_canary(const struct job *job)
{
    return (canary_word *)((char *)job_state(job) + job->kernel->def.state_size);
}

static inline void job_set_state_canary(struct job *job)
{
    canary_word *words = job_state_canary(job);
    words[0] = words[1] = STATE_CANARY;
}

static inline bool job_state_is_intact(const struct job *job)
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

/*
 * Building, in job.c: make the job, give it each access and dependency, and launch it. A client's
 * job is built under the domain's lock, and a child in a step of its parent. What is wrong with a
 * job refuses it, and it is launched all the same, to fail in its turn.
 */

/*
 * Both return NULL without memory, and the second also at a limit of the user: shortage() says
 * which. The caller gets no reference.
 */
struct job *job_new(struct owner *owner, const struct job_spec *spec);
struct job *job_new_child(struct job *parent, const struct job_spec *spec);

/* Whether such a job is one object from a slab. `kernel` may be NULL. */
static inline bool job_is_small(const struct kernel *kernel, size_t args_size, size_t access_count)
{
    enum {
        ROOM = SLAB_OBJECT_MAX - sizeof(struct job) - 2 * alignof(max_align_t) - STATE_CANARY_SIZE
    };
    return kernel && args_size <= ROOM && access_count <= ROOM &&
           args_size + kernel->def.state_size + access_count * sizeof(struct buffer) <= ROOM;
}

/* One that has started, with no accesses and zeros for its import. job_run() comes next. */
struct job *job_new_imported(const struct task *model, const struct job_spec *spec, phl_id id,
                             uint32_t pid);

/* For a job that there was no memory for: a refused one with its accesses alone, or NULL. */
struct job *job_new_stand_in(struct owner *owner, size_t access_count, uint32_t flags);

/* For archive.h: one that never runs. It has no references, so nothing finds it yet. Or NULL. */
struct job *job_new_blank(struct domain *domain, phl_id id, size_t after_count);

/* A NULL value, lender or outcome stands for a bad handle. */
void job_access(struct job *job, size_t index, struct value *value, uint32_t mode);
void job_borrow(struct job *job, size_t index, struct buffer *lender, size_t part, uint32_t mode);
void job_after(struct job *job, size_t index, struct outcome *outcome);

/* The accesses of one job to partitioned values reach no more parts than this together. */
enum {
    JOB_PARTS_MAX = 1 << 20
};

/* Whether a write was left out for that, so that the job cannot mark its epoch. */
bool job_lacks_a_write(const struct job *job);

void job_refuse(struct job *job, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The job may have ended by the time these return. The second is for a child without links. */
void job_launch(struct job *job);
void job_launch_alone(struct job *job, const struct kernel *kernel);

/* Calls `visit`, under the job's lock, for each job that has it in its `after` list and waits. */
void job_visit_dependents(struct job *job, void (*visit)(struct job *dependent, void *context),
                          void *context);

/* outcome_unref(), with no indirect call. */
void job_unref(struct job *job);

/* Frees the body of a job that has ended and is `apart`, so that its record is small. */
void job_free_body(struct job *job);

/* Running, in run.c */

/* Takes a ready job as far as it goes, with at most one step, and gives it up. */
void job_run(struct job *job);

/* Ends a job whose kernel is through, now or after its children. */
void job_end(struct job *job);

/* Takes over the fault as the way the job will end, unless it has one. Returns PHL_ERROR. */
phl_step job_fail(struct job *job, struct fault *fault);

/* These ask for a wait, and return what the step should. */
phl_step job_await_children(struct job *job);
phl_step job_await_outcome(struct job *job, struct outcome *outcome);
phl_step job_await_buffer(struct job *job, size_t index);

/* Ends an access before the job does. 0 or -EBADF. */
int job_release(struct job *job, size_t index);
