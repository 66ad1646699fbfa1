#include "daemon/runtime/builtin/builtin.h"

#include "daemon/runtime/builtin/copy.h"
#include "daemon/runtime/job/build.h"
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/violation.h"
#include "daemon/runtime/user/names.h"
#include "daemon/runtime/value/epoch.h"

#include <errno.h>
#include <string.h>

static phl_step copy_or_fail(struct job *job)
{
    phl_step step = copy_step(job);
    if (step != PHL_ERROR)
        return step;
    struct error *error = ((const struct copy *)job_state_block(job))->error;
    job_fail(job, outcome_error(&job->outcome, error->code == -EPERM ? -ERANGE : error->code,
                                "cannot copy %zu bytes: %s", buffer_size(job_buffers(job)),
                                error->message));
    error_unref(error);
    return PHL_ERROR;
}

static phl_step split_step(struct job *job)
{
    const struct buffer *whole = job_buffers(job);
    size_t extent = whole->parts->partition->extent;
    if (extent <= buffer_size(whole))
        return PHL_DONE;
    return job_fail(job, outcome_error(&job->outcome, -ERANGE,
                                       "the parts end at byte %zu, but the value has %zu", extent,
                                       buffer_size(whole)));
}

/*
 * Every part is good. The value's own queue may still have an error, if the parts cover all bytes.
 */
static phl_step merge_step(struct job *job)
{
    epoch_heal(job_buffers(job));
    return PHL_DONE;
}

static phl_step publish_step(struct job *job)
{
    const struct publication *publication = job_args(job);
    struct user *user = job->task.owner->user;
    if (!job_check_buffers(job))
        return PHL_ERROR;
    user_lock(user);
    uint64_t version =
        names_publish(publication, job_buffers(job)->value) ? publication->version : 0;
    user_unlock(user);
    memcpy(job->outcome.result, &version, sizeof version);
    job->outcome.result_size = sizeof version;
    return PHL_DONE;
}

static void publish_dispose(struct job *job)
{
    struct user *user = job->task.owner->user;
    user_lock(user);
    names_withdraw(user, job_args(job));
    user_unlock(user);
}

static const struct kernel copy_kernel = {
    .name = "builtin.copy",
    .step = copy_or_fail,
    .def.state_size = sizeof(struct copy),
};
static const struct kernel split_kernel = {.name = "builtin.split", .step = split_step};
static const struct kernel merge_kernel = {.name = "builtin.merge", .step = merge_step};
static const struct kernel publish_kernel = {
    .name = "builtin.publish",
    .step = publish_step,
    .dispose = publish_dispose,
};

static struct error *launch(struct job *job, struct outcome **outcome)
{
    *outcome = outcome_ref(&job->outcome);
    job_launch(job);
    return NULL;
}

static struct error *transfer(struct owner *owner, struct value *source, struct value *target,
                              struct outcome **outcome)
{
    struct job *job = job_new(owner, &(struct job_spec){.kernel = &copy_kernel, .access_count = 2});
    if (!job)
        return error_no_memory();
    job_access(job, 0, source, PHL_READ);
    job_access(job, 1, target, PHL_OVERWRITE);
    return launch(job, outcome);
}

static struct error *transfer_to_fresh(struct owner *owner, struct value *source, const char *type,
                                       struct value **fresh, struct outcome **outcome)
{
    struct error *error = NULL;
    *fresh = value_new(source->storage, type, &error);
    if (!*fresh)
        return error;
    error = transfer(owner, source, *fresh, outcome);
    if (error)
        value_unref(*fresh);
    return error;
}

struct error *builtin_copy(struct owner *owner, struct value *source, struct value **copy,
                           struct outcome **outcome)
{
    if (source->kind != VALUE_ALIAS)
        return transfer_to_fresh(owner, source, source->type, copy, outcome);
    *outcome = future_new_external(future_spec_of(owner));
    if (!*outcome)
        return error_no_memory();
    outcome_finish(*outcome, NULL, NULL, 0);
    *copy = value_ref(source);
    return NULL;
}

struct error *builtin_assign(struct owner *owner, struct value **target, struct value *source,
                             struct outcome **outcome)
{
    struct value *old = *target;
    if (old->read_only)
        return error_new(-EPERM, "a read-only alias cannot be assigned to");
    if (!value_types_agree(old, source))
        return error_new(-EPROTOTYPE, "the values have different types");
    bool detaches = old->kind == VALUE_PLAIN && !old->shared && !old->partition;
    bool same_queue = old->base == source->base &&
                      (old->queue == source->queue || old->queue == &old->base->own_queue ||
                       source->queue == &old->base->own_queue);
    if (!detaches && !same_queue)
        return transfer(owner, source, old, outcome);

    struct value *fresh;
    struct error *error = transfer_to_fresh(owner, source, old->type, &fresh, outcome);
    if (error)
        return error;
    if (detaches) {
        *target = fresh;
        value_unref(old);
        return NULL;
    }
    /* One job cannot read and overwrite the same queue, so the bytes go through a third value. */
    outcome_unref(*outcome);
    error = transfer(owner, fresh, old, outcome);
    value_unref(fresh);
    return error;
}

static void remove_partition(struct value *whole)
{
    whole->partition->removed = true;
    partition_unref(whole->partition);
    whole->partition = NULL;
}

struct error *builtin_split(struct owner *owner, struct value *whole, struct partition *partition,
                            struct outcome **outcome)
{
    if (whole->kind != VALUE_PLAIN)
        return error_new(-EINVAL, "an alias or a part cannot be partitioned");
    if (whole->partition)
        return error_new(-EEXIST, "the value is already partitioned");
    struct job *job =
        job_new(owner, &(struct job_spec){.kernel = &split_kernel, .access_count = 1});
    if (!job)
        return error_no_memory();
    whole->partition = partition_ref(partition);
    job_buffers(job)->splits = true;
    job_access(job, 0, whole, PHL_WRITE);
    /* Without that write, a job on a part could run beside the last one on the whole. */
    if (job_buffers(job)->state == BUFFER_CLOSED)
        remove_partition(whole);
    return launch(job, outcome);
}

struct error *builtin_merge(struct owner *owner, struct value *whole, struct outcome **outcome)
{
    if (whole->kind != VALUE_PLAIN || !whole->partition)
        return error_new(-EINVAL, "the value is not partitioned");
    struct job *job =
        job_new(owner, &(struct job_spec){.kernel = &merge_kernel, .access_count = 1});
    if (!job)
        return error_no_memory();
    job_buffers(job)->merges = true;
    job_access(job, 0, whole, PHL_WRITE);
    /* Without that write, the next job could run beside the last one on a part. */
    if (job_buffers(job)->state != BUFFER_CLOSED)
        remove_partition(whole);
    return launch(job, outcome);
}

struct error *builtin_publish(struct owner *owner, struct value *value, const char *name,
                              struct outcome **outcome)
{
    struct publication publication;
    struct error *error = names_announce(owner->user, name, &publication);
    if (error)
        return error;
    struct job_spec spec = {
        .kernel = &publish_kernel,
        .args = &publication,
        .args_size = sizeof publication,
        .access_count = 1,
        .label = name,
        .label_size = strlen(name),
    };
    struct job *job = job_new(owner, &spec);
    if (!job) {
        names_withdraw(owner->user, &publication);
        return error_no_memory();
    }
    value->shared = true;
    job_access(job, 0, value, PHL_READ);
    return launch(job, outcome);
}
