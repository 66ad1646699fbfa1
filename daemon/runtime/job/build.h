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
    struct module_ref_cache *module_refs; /* where its module's reference comes from; may be NULL */
    bool is_small;     /* job_is_small() holds and it has no options, so checks can be skipped */
    size_t extra_size; /* room for an imported job's struct import and what follows it */
};

/* Makes a client's job. The caller gets no reference. Returns NULL only without memory. */
struct job *job_new(struct owner *owner, const struct job_spec *spec);

/*
 * Makes a child in its parent's scope. The caller gets no reference. This fails without memory or
 * at a limit, where a client's job would be refused.
 */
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

/*
 * Makes an imported job (import.h), which counts as started. It has no accesses, and its struct
 * import is zeros. job_start_imported() comes next. Returns NULL without memory.
 */
struct job *job_new_imported(const struct task *model, const struct job_spec *spec, phl_id id,
                             uint32_t pid);

/*
 * Makes a refused job in place of one that there was no memory for. It has room for the accesses
 * alone, so that it can mark their epochs. Returns NULL if that fails too.
 */
struct job *job_new_placeholder(struct owner *owner, size_t access_count, uint32_t flags);

/*
 * Makes an empty job in JOB_ENDED, for archive.c to fill in. It has no references, so nothing finds
 * it yet. Returns NULL without memory.
 */
struct job *job_new_ended(struct user *user, phl_id id, size_t after_count);

/*
 * These set one access of a client's job, one access of a child, and one dependency. A NULL value,
 * lender, range or outcome means a bad handle, and refuses the job.
 */
void job_access(struct job *job, size_t index, struct value *value, uint32_t mode);
void job_borrow(struct job *job, size_t index, struct buffer *lender, size_t part, uint32_t mode);
void job_borrow_range(struct job *job, size_t index, struct buffer *lender, const phl_range *range,
                      uint32_t mode);
void job_after(struct job *job, size_t index, struct outcome *outcome);

/* The most parts that one job's accesses to partitioned values may cover together. */
enum {
    JOB_PARTS_MAX = 1 << 20
};

/*
 * Whether that limit has kept a write from enrolling, so that the job cannot mark its epoch. Only
 * the job that this thread is building can be asked about.
 */
bool job_lacks_a_write(const struct job *job);

/* Frees the separate body of a job that has ended, so that its record is small. */
void job_free_body(struct job *job);
