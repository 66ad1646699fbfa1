#include "daemon/server/admit/admit.h"

#include "daemon/base/limits.h"
#include "daemon/inspect/priority.h"
#include "daemon/io/file/transfer.h"
#include "daemon/runtime/job/lifecycle.h"

#include <errno.h>

/*
 * Ends the session. These requests have no reply, so to go on without one would show the client
 * stale values. Takes over the request's earlier error, which may be NULL.
 */
COLD_PATH static struct error *out_of_memory(struct session *session, struct error *earlier)
{
    error_unref(earlier);
    channel_fail(&session->channel, -ENOMEM, "the daemon is out of memory");
    return error_no_memory();
}

COLD_PATH void admit_end_if_far_over_limit(struct session *session)
{
    enum limit limit;
    if (user_is_far_over_limit(session->owner.user, &limit))
        channel_fail(&session->channel, -ENOBUFS, "it went on submitting far past %s",
                     limit_describe(limit, limit_of(limit)));
}

COLD_PATH static void check_refused(struct session *session, const struct job *job)
{
    if (job_lacks_a_write(job))
        channel_fail(&session->channel, -E2BIG, "a job has a write past the limit of %d parts",
                     JOB_PARTS_MAX);
    admit_end_if_far_over_limit(session);
}

static struct error *reserve_optional(struct handles *handles, uint64_t bits)
{
    return bits ? handles_reserve_anyway(handles, bits) : NULL;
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
static struct error *submit(struct session *session, struct submission *submission,
                            struct file *file)
{
    struct handles *handles = &session->handles;
    struct job_spec *spec = &submission->spec;
    handles_begin_request(handles);
    struct error *error = reserve_optional(handles, submission->outcome);
    if (unlikely(error) && error->code == -ENOMEM)
        return out_of_memory(session, error);
    size_t named = spec->access_count;

    uint32_t mode = file && named > 0 ? submission->accesses[0].mode : 0;
    if (file)
        transfer_plan(file, mode, spec);
    struct job *job = job_new(&session->owner, spec);
    if (unlikely(!job))
        job = job_new_placeholder(&session->owner, spec->access_count, spec->flags);
    if (unlikely(!job))
        return out_of_memory(session, error);

    if (error)
        job_refuse_for(job, error_ref(error));
    enroll(session, job, submission->accesses, named);
    if (file)
        transfer_enroll(file, job, mode, spec, named);
    for (size_t i = 0; spec->after_count > 0 && i < job->after_count; i++)
        job_after(job, i, handles_outcome(handles, submission->after[i]));
    if (!spec->is_small && priority_may_propagate(job))
        inheritance_note(&session->account->inheritance);
    launch(session, job, error ? 0 : submission->outcome);
    return error;
}

HOT_PATH OWN_PATH static struct error *submit_any(struct session *session,
                                                  struct submission submission)
{
    struct file *file =
        submission.spec.kernel ? NULL : handles_file(&session->handles, submission.kernel);
    return submit(session, &submission, file);
}

/* The compiler makes a second copy of submit() here, without all that a simple job lacks. */
HOT_PATH struct error *admit_submit(struct session *session, struct submission *submission)
{
    struct job_spec *spec = &submission->spec;
    spec->kernel = handles_kernel(&session->handles, submission->kernel);
    if (unlikely(!job_is_small(spec->kernel, spec->args_size, spec->access_count) ||
                 (spec->after_count | spec->label_size | spec->executor_size | spec->timeout |
                  spec->node_plus_one | spec->flags | (uint32_t)spec->priority)))
        return submit_any(session, *submission);
    spec->is_small = true;
    spec->after_count = spec->flags = 0; /* they are 0 already, and this tells the compiler */
    return submit(session, submission, NULL);
}

OWN_PATH struct error *admit_acquire(struct session *session, uint64_t value, uint32_t mode,
                                     uint64_t buffer, uint64_t outcome)
{
    struct handles *handles = &session->handles;
    handles_begin_request(handles);
    struct error *error = handles_reserve_anyway(handles, buffer);
    if (!error)
        error = reserve_optional(handles, outcome);
    if (error)
        return error->code == -ENOMEM ? out_of_memory(session, error) : error;
    struct lease *lease =
        lease_new(handles_value(handles, value), mode, future_spec_of(&session->owner));
    if (!lease)
        return out_of_memory(session, NULL);
    /*
     * The buffer's handle comes first, so that a client that sees the outcome can map it at once.
     */
    outcome_ref(&lease->future.outcome);
    handles_put_outcome(handles, buffer, HANDLE_BUFFER, &lease->future.outcome);
    handles_put_outcome(handles, outcome, HANDLE_OUTCOME, &lease->future.outcome);
    if (budget_is_overdrawn(handles->budget))
        admit_end_if_far_over_limit(session);
    return NULL;
}

struct error *client_error(const struct outcome *origin, const Phlwire__Error *wire)
{
    size_t size = wire->message.len < LIMIT_MESSAGE ? wire->message.len : LIMIT_MESSAGE;
    return outcome_error(origin, wire->code, "%.*s", (int)size,
                         size ? (const char *)wire->message.data : "");
}

OWN_PATH struct error *admit_release(struct session *session, uint64_t bits, bool used,
                                     const Phlwire__Error *wire)
{
    struct handle *handle = handles_find(&session->handles, bits);
    if (!handle)
        return error_new(-ESTALE, "the handle to release is stale");
    if (wire && handle->kind != HANDLE_BUFFER)
        return error_new(-EINVAL, "only a buffer can be released with an error");
    struct error *error =
        wire ? client_error(handles_outcome(&session->handles, bits), wire) : NULL;
    handle_release(handle, &session->owner, used, error);
    error_unref(error);
    return NULL;
}
