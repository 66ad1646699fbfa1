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
    struct refusal refusal = ((const struct copy *)job_state_block(job))->refusal;
    return job_fail(job,
                    outcome_error(&job->outcome, refusal.code == -EPERM ? -ERANGE : refusal.code,
                                  "cannot copy %zu bytes: %s", buffer_size(job_buffers(job)),
                                  refusal.why));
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

/* Every part is good. The value's own queue may not say so, if it stood for no bytes. */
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

static struct refusal launch(struct job *job, struct outcome **outcome)
{
    *outcome = outcome_ref(&job->outcome);
    job_launch(job);
    return ACCEPTED;
}

static struct refusal transfer(struct owner *owner, struct value *source, struct value *target,
                               struct outcome **outcome)
{
    struct job *job = job_new(owner, &(struct job_spec){.kernel = &copy_kernel, .access_count = 2});
    if (!job)
        return shortage();
    job_access(job, 0, source, PHL_READ);
    job_access(job, 1, target, PHL_OVERWRITE);
    return launch(job, outcome);
}

static struct refusal transfer_to_fresh(struct owner *owner, struct value *source, const char *type,
                                        struct value **fresh, struct outcome **outcome)
{
    *fresh = value_new(source->storage, type);
    if (!*fresh)
        return shortage();
    struct refusal refusal = transfer(owner, source, *fresh, outcome);
    if (refusal.code)
        value_unref(*fresh);
    return refusal;
}

struct refusal builtin_copy(struct owner *owner, struct value *source, struct value **copy,
                            struct outcome **outcome)
{
    if (source->kind != VALUE_ALIAS)
        return transfer_to_fresh(owner, source, source->type, copy, outcome);
    *outcome = future_new_external(provenance_of(owner));
    if (!*outcome)
        return shortage();
    outcome_finish(*outcome, NULL, NULL, 0);
    *copy = value_ref(source);
    return ACCEPTED;
}

struct refusal builtin_assign(struct owner *owner, struct value **target, struct value *source,
                              struct outcome **outcome)
{
    struct value *old = *target;
    if (old->read_only)
        return REFUSED(EPERM, "a read-only alias cannot be assigned to");
    if (!value_types_agree(old, source))
        return REFUSED(EPROTOTYPE, "the values have different types");
    bool detaches = old->kind == VALUE_PLAIN && !old->shared && !old->partition;
    bool same_queue = old->base == source->base &&
                      (old->queue == source->queue || old->queue == &old->base->own_queue ||
                       source->queue == &old->base->own_queue);
    if (!detaches && !same_queue)
        return transfer(owner, source, old, outcome);

    struct value *fresh;
    struct refusal refusal = transfer_to_fresh(owner, source, old->type, &fresh, outcome);
    if (refusal.code)
        return refusal;
    if (detaches) {
        *target = fresh;
        value_unref(old);
        return ACCEPTED;
    }
    /* One job cannot read and overwrite the same queue, so the bytes make a stop on the way. */
    outcome_unref(*outcome);
    refusal = transfer(owner, fresh, old, outcome);
    value_unref(fresh);
    return refusal;
}

static void remove_partition(struct value *whole)
{
    whole->partition->removed = true;
    partition_unref(whole->partition);
    whole->partition = NULL;
}

struct refusal builtin_split(struct owner *owner, struct value *whole, struct partition *partition,
                             struct outcome **outcome)
{
    if (whole->kind != VALUE_PLAIN)
        return REFUSED(EINVAL, "an alias or a part cannot be partitioned");
    if (whole->partition)
        return REFUSED(EEXIST, "the value is already partitioned");
    struct job *job =
        job_new(owner, &(struct job_spec){.kernel = &split_kernel, .access_count = 1});
    if (!job)
        return shortage();
    whole->partition = partition_ref(partition);
    job_buffers(job)->splits = true;
    job_access(job, 0, whole, PHL_WRITE);
    /* Without that write, a job on a part could run beside the last one on the whole. */
    if (job_buffers(job)->state == BUFFER_CLOSED)
        remove_partition(whole);
    return launch(job, outcome);
}

struct refusal builtin_merge(struct owner *owner, struct value *whole, struct outcome **outcome)
{
    if (whole->kind != VALUE_PLAIN || !whole->partition)
        return REFUSED(EINVAL, "the value is not partitioned");
    struct job *job =
        job_new(owner, &(struct job_spec){.kernel = &merge_kernel, .access_count = 1});
    if (!job)
        return shortage();
    job_buffers(job)->merges = true;
    job_access(job, 0, whole, PHL_WRITE);
    /* Without that write, the next job could run beside the last one on a part. */
    if (job_buffers(job)->state != BUFFER_CLOSED)
        remove_partition(whole);
    return launch(job, outcome);
}

struct refusal builtin_publish(struct owner *owner, struct value *value, const char *name,
                               struct outcome **outcome)
{
    struct publication publication;
    if (names_announce(owner->user, name, &publication) < 0)
        return shortage();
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
        return shortage();
    }
    value->shared = true;
    job_access(job, 0, value, PHL_READ);
    return launch(job, outcome);
}
