/*
 * Building a job: make it, give it each access and dependency, and pass it to job_launch(). A
 * client's job is built under its user's lock, and a child in a step of its parent.
 *
 * A mistake in a job does not stop the building. It refuses the job, which is launched all the same
 * and fails in its turn. That marks the epochs which it would have written.
 */
#pragma once

#include "daemon/runtime/job/job.h"
#include "daemon/runtime/value/access.h"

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

/* The caller gets no reference. The first returns NULL only without memory. */
struct job *job_new(struct owner *owner, const struct job_spec *spec);
struct job *job_new_child(struct job *parent, const struct job_spec *spec, struct error **error);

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
struct job *job_new_blank(struct user *user, phl_id id, size_t after_count);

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

/* Frees the body of a job that has ended and is `apart`, so that its record is small. */
void job_free_body(struct job *job);
