#include "daemon/core/archive.h"

#include <errno.h>
#include <string.h>

static bool fill_notes(struct job *job, const struct job_summary *summary)
{
    if (!notes_attach(job, summary->label, strlen(summary->label), 0))
        return false;
    struct notes *notes = atomic_load(&job->notes);
    notes->course = summary->course;
    notes->done = summary->progress_done;
    notes->total = summary->progress_total;
    notes->log_dropped = summary->log_dropped;
    if (summary->log_size == 0)
        return true;
    notes->log = budget_alloc_anyway(domain_budget(job->task.owner->domain), summary->log_size);
    if (!notes->log)
        return false;
    memcpy(notes->log, summary->log, summary->log_size);
    notes->log_size = notes->log_capacity = summary->log_size;
    return true;
}

/* The caller gets the only reference. NULL without memory. */
static struct job *record_new(struct domain *domain, const struct job_summary *summary,
                              bool is_listed)
{
    struct job *job = job_new_blank(domain, summary->id, summary->after_count);
    if (!job)
        return NULL;
    struct outcome *outcome = &job->outcome;
    if (!fill_notes(job, summary)) {
        outcome_free(outcome);
        return NULL;
    }
    job->stage = JOB_ENDING;
    job->parent_id = summary->parent;
    job->pid = summary->pid;
    job->flags = (uint8_t)summary->flags;
    task_set_priority(&job->task, summary->priority);
    for (size_t i = 0; i < summary->after_count; i++)
        atomic_init(&job_dependencies(job)[i].id, summary->after[i]);

    outcome->kernel = summary->kernel;
    outcome->fault = fault_ref(summary->fault);
    outcome->result_size = (uint8_t)summary->result_size;
    if (summary->result_size > 0)
        memcpy(outcome->result, summary->result, summary->result_size);
    atomic_init(&outcome->word, (summary->fault ? summary->fault->state : PHL_DONE) |
                                    (summary->has_started ? OUTCOME_STARTED : 0) | OUTCOME_STOPPED);
    atomic_init(&outcome->retired, !is_listed);
    atomic_store_explicit(&outcome->refs, 1, memory_order_release);
    return job;
}

int archive_detached_job(struct domain *domain, const struct job_summary *summary)
{
    struct job *job = record_new(domain, summary, true);
    if (!job)
        return -ENOMEM;
    if (outcome_export(&job->outcome) < 0) {
        job_unref(job);
        return -ENOMEM;
    }
    pthread_mutex_lock(&domain->mutex);
    job->kept = true;
    domain->records++;
    pthread_mutex_unlock(&domain->mutex);
    return 0;
}

/* The record has a copy of the fault, or each would keep the other for ever. */
static void attach(struct domain *domain, struct fault *fault, struct job_summary summary,
                   bool is_listed)
{
    if (!fault->origin || atomic_load(&fault->child))
        return;
    summary.id = fault->origin;
    summary.kernel = fault->kernel;
    summary.fault =
        fault_with(fault->state, fault->code, fault->origin, fault->kernel, "%s", fault->message);
    struct job *record = record_new(domain, &summary, is_listed);
    fault_unref(summary.fault);
    fault->release_child = job_unref;
    atomic_store(&fault->child, record);
}

void archive_child(struct domain *domain, struct fault *fault, struct job_summary summary)
{
    attach(domain, fault, summary, true);
}

COLD_PATH void archive_ended_child(struct job *child)
{
    struct fault *fault = child->outcome.fault;
    if (fault->origin != child->outcome.id || fault->canceler.root)
        return;
    struct job_summary summary = {
        .parent = child->parent_id,
        .label = notes_label(child),
        .pid = child->pid,
        .flags = child->flags,
        .priority = task_priority(&child->task),
        .has_started = outcome_word(&child->outcome) & OUTCOME_STARTED,
        .course = notes_course(child),
    };
    attach(child->task.owner->domain, fault, summary, false);
}

/* A host lists none. The daemon makes its own when the fault gets there. */
COLD_PATH void archive_retired_child(struct job *child)
{
    struct job *record = atomic_load(&child->outcome.fault->child);
    if (record && record->outcome.id == child->outcome.id &&
        !child->task.owner->domain->services->is_host)
        atomic_store(&record->outcome.retired, false);
}
