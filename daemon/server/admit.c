#include "daemon/server/admit.h"

#include "daemon/base/limits.h"
#include "daemon/inspect/priority.h"
#include "daemon/io/file/transfer.h"
#include "daemon/runtime/job/build.h"
#include "daemon/runtime/job/lifecycle.h"

#include <errno.h>

/* Such a request has no reply, so going on without it would show the client stale values. */
static struct refusal out_of_memory(struct session *session)
{
    channel_fail(&session->channel, -ENOMEM, "the daemon is out of memory");
    return REFUSED_FOR_MEMORY;
}

COLD_PATH void admit_end_if_overrun(struct session *session)
{
    enum limit limit;
    if (user_is_overrun(session->owner.user, &limit))
        channel_fail(&session->channel, -ENOBUFS, "it went on submitting far past %s",
                     limit_words(limit, limit_of(limit)));
}

COLD_PATH static void check_refused(struct session *session, const struct job *job)
{
    if (job_lacks_a_write(job))
        channel_fail(&session->channel, -E2BIG, "a job has a write past the limit of %d parts",
                     JOB_PARTS_MAX);
    admit_end_if_overrun(session);
}

static struct refusal reserve_optional(struct handles *handles, uint64_t bits)
{
    return bits ? handles_reserve_anyway(handles, bits) : ACCEPTED;
}

static void enroll(struct session *session, struct job *job, const struct record_access *accesses,
                   size_t count)
{
    for (size_t i = 0; i < count; i++)
        job_access(job, i, handles_value(&session->handles, accesses[i].value), accesses[i].mode);
}

static void launch(struct session *session, struct job *job, uint64_t handle)
{
    if (handle)
        handles_put_outcome(&session->handles, handle, HANDLE_OUTCOME, outcome_ref(&job->outcome));
    if (unlikely(outcome_state(&job->outcome) != PHL_PENDING))
        check_refused(session, job);
    job_launch(job);
}

/* `file` is what the submission names in place of a kernel, or NULL. */
static struct refusal submit(struct session *session, struct submission *submission,
                             struct file *file)
{
    struct handles *handles = &session->handles;
    struct job_spec *spec = &submission->spec;
    handles_begin_request(handles);
    struct refusal refusal = reserve_optional(handles, submission->outcome);
    if (unlikely(refusal.code == -ENOMEM))
        return out_of_memory(session);
    size_t named = spec->access_count;

    uint32_t mode = file && named > 0 ? submission->accesses[0].mode : 0;
    if (file)
        transfer_plan(file, mode, spec);
    struct job *job = job_new(&session->owner, spec);
    if (unlikely(!job))
        job = job_new_stand_in(&session->owner, spec->access_count, spec->flags);
    if (unlikely(!job))
        return out_of_memory(session);

    if (refusal.code)
        job_refuse(job, refusal.code, "%s", refusal.why);
    enroll(session, job, submission->accesses, named);
    if (file)
        transfer_enroll(file, job, mode, spec, named);
    for (size_t i = 0; spec->after_count > 0 && i < job->after_count; i++)
        job_after(job, i, handles_outcome(handles, submission->after[i]));
    if (!spec->is_small && priority_may_propagate(job))
        inheritance_note(&session->account->inheritance);
    launch(session, job, refusal.code ? 0 : submission->outcome);
    return refusal;
}

HOT_PATH OWN_PATH static struct refusal submit_any(struct session *session,
                                                   struct submission submission)
{
    struct file *file =
        submission.spec.kernel ? NULL : handles_file(&session->handles, submission.kernel);
    return submit(session, &submission, file);
}

/* The compiler makes a second copy of submit() here, without all that a simple job lacks. */
HOT_PATH struct refusal admit_submit(struct session *session, struct submission *submission)
{
    struct job_spec *spec = &submission->spec;
    spec->kernel = handles_kernel(&session->handles, submission->kernel);
    if (unlikely(!job_is_small(spec->kernel, spec->args_size, spec->access_count) ||
                 (spec->after_count | spec->label_size | spec->executor_size | spec->timeout |
                  spec->node_plus_one | spec->flags | (uint32_t)spec->priority)))
        return submit_any(session, *submission);
    spec->is_small = true;
    spec->after_count = spec->flags = 0; /* as they are, but now it is plain to the compiler */
    return submit(session, submission, NULL);
}

OWN_PATH struct refusal admit_acquire(struct session *session, uint64_t value, uint32_t mode,
                                      uint64_t buffer, uint64_t outcome)
{
    struct handles *handles = &session->handles;
    handles_begin_request(handles);
    struct refusal refusal = handles_reserve_anyway(handles, buffer);
    if (!refusal.code)
        refusal = reserve_optional(handles, outcome);
    if (refusal.code)
        return refusal.code == -ENOMEM ? out_of_memory(session) : refusal;
    struct lease *lease =
        lease_new(handles_value(handles, value), mode, provenance_of(&session->owner));
    if (!lease)
        return out_of_memory(session);
    /* The buffer first: whoever hears of the outcome can map it at once. */
    outcome_ref(&lease->future.outcome);
    handles_put_outcome(handles, buffer, HANDLE_BUFFER, &lease->future.outcome);
    handles_put_outcome(handles, outcome, HANDLE_OUTCOME, &lease->future.outcome);
    if (budget_is_overdrawn(handles->budget))
        admit_end_if_overrun(session);
    return ACCEPTED;
}

struct error *client_error(const struct outcome *origin, const Phlwire__Error *wire)
{
    size_t size = wire->message.len < LIMIT_MESSAGE ? wire->message.len : LIMIT_MESSAGE;
    return outcome_error(origin, wire->code, "%.*s", (int)size,
                         size ? (const char *)wire->message.data : "");
}

OWN_PATH struct refusal admit_release(struct session *session, uint64_t bits, bool used,
                                      const Phlwire__Error *wire)
{
    struct handle *handle = handles_find(&session->handles, bits);
    if (!handle)
        return REFUSED(ESTALE, "the handle to release is stale");
    if (wire && handle->kind != HANDLE_BUFFER)
        return REFUSED(EINVAL, "only a buffer can be released with an error");
    struct error *error =
        wire ? client_error(handles_outcome(&session->handles, bits), wire) : NULL;
    handle_release(handle, &session->owner, used, error);
    error_unref(error);
    return ACCEPTED;
}
