#include "daemon/runtime/job/archive.h"

#include "daemon/runtime/job/build.h"

#include <string.h>

static bool fill_metadata(struct job *job, const struct job_summary *summary)
{
    if (!metadata_attach(job, summary->label, strlen(summary->label), 0))
        return false;
    struct metadata *metadata = atomic_load(&job->metadata);
    metadata->times = summary->times;
    metadata->done = summary->progress_done;
    metadata->total = summary->progress_total;
    metadata->log_dropped = summary->log_dropped;
    if (summary->log_size == 0)
        return true;
    metadata->log = budget_alloc_anyway(user_budget(job->task.owner->user), summary->log_size);
    if (!metadata->log)
        return false;
    memcpy(metadata->log, summary->log, summary->log_size);
    metadata->log_size = metadata->log_capacity = summary->log_size;
    return true;
}

/* Returns the only reference to a new record, or NULL without memory. */
static struct job *record_new(struct user *user, const struct job_summary *summary, bool is_listed)
{
    struct job *job = job_new_ended(user, summary->id, summary->after_count);
    if (!job)
        return NULL;
    struct outcome *outcome = &job->outcome;
    if (!fill_metadata(job, summary)) {
        outcome_free(outcome);
        return NULL;
    }
    job->parent_id = summary->parent;
    job->pid = summary->pid;
    job->flags = (uint8_t)summary->flags;
    task_set_priority(&job->task, summary->priority);
    for (size_t i = 0; i < summary->after_count; i++)
        atomic_init(&job_dependencies(job)[i].id, summary->after[i]);

    outcome->kernel = summary->kernel;
    outcome->error = error_ref(summary->error);
    outcome->result_size = (uint8_t)summary->result_size;
    if (summary->result_size > 0)
        memcpy(outcome->result, summary->result, summary->result_size);
    atomic_init(&outcome->word, (summary->error ? summary->error->state : PHL_DONE) |
                                    (summary->has_started ? OUTCOME_STARTED : 0) | OUTCOME_STOPPED);
    atomic_init(&outcome->has_exited, !is_listed);
    atomic_store_explicit(&outcome->refs, 1, memory_order_release);
    return job;
}

bool archive_detached_job(struct user *user, const struct job_summary *summary)
{
    struct job *job = record_new(user, summary, true);
    if (!job)
        return false;
    if (!outcome_export(&job->outcome)) {
        job_unref(job);
        return false;
    }
    user_lock(user);
    metadata_keep_record(job);
    user_unlock(user);
    return true;
}

static void release_record(void *record)
{
    job_unref(record);
}

/* The record gets a copy of the error. Otherwise each would keep the other alive for ever. */
static void attach(struct user *user, struct error *error, struct job_summary summary,
                   bool is_listed)
{
    if (!error->origin || atomic_load(&error->child))
        return;
    summary.id = error->origin;
    summary.kernel = error->kernel;
    summary.error =
        error_new_at(error->state, error->code, error->origin, error->kernel, "%s", error->message);
    struct job *record = record_new(user, &summary, is_listed);
    error_unref(summary.error);
    error->release_child = release_record;
    atomic_store(&error->child, record);
}

void archive_child(struct user *user, struct error *error, struct job_summary summary)
{
    attach(user, error, summary, true);
}

COLD_PATH void archive_ended_child(struct job *child)
{
    struct error *error = child->outcome.error;
    if (error->origin != child->outcome.id || error->canceler.root)
        return;
    struct job_summary summary = {
        .parent = child->parent_id,
        .label = metadata_label(child),
        .pid = child->pid,
        .flags = child->flags,
        .priority = task_priority(&child->task),
        .has_started = outcome_word(&child->outcome) & OUTCOME_STARTED,
        .times = metadata_times(child),
    };
    attach(child->task.owner->user, error, summary, false);
}

/* A host lists no records. The daemon makes its own when the error gets there. */
COLD_PATH void archive_exiting_child(struct job *child)
{
    struct job *record = atomic_load(&child->outcome.error->child);
    if (record && record->outcome.id == child->outcome.id &&
        !child->task.owner->user->services->is_host)
        atomic_store(&record->outcome.has_exited, false);
}
