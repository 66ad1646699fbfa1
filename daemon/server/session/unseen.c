#include "daemon/server/session/unseen.h"

#include "daemon/runtime/job/metadata.h"
#include "daemon/server/support/log.h"

#include <inttypes.h>
#include <stdio.h>

/* Takes over the reference. */
static void keep(struct unseen_records *records, struct outcome *job)
{
    pthread_mutex_lock(&records->mutex);
    g_queue_push_tail(&records->jobs, job);
    struct outcome *oldest =
        records->jobs.length > LIMIT_UNSEEN_PER_USER ? g_queue_pop_head(&records->jobs) : NULL;
    pthread_mutex_unlock(&records->mutex);
    outcome_unref(oldest);
}

static void drop_record(void *outcome)
{
    metadata_drop_log(job_of(outcome)); /* a worker's history may keep the rest */
    outcome_unref(outcome);
}

bool unseen_forget(struct unseen_records *records, struct job *job)
{
    pthread_mutex_lock(&records->mutex);
    bool was_kept = g_queue_remove(&records->jobs, &job->outcome);
    pthread_mutex_unlock(&records->mutex);
    if (was_kept)
        drop_record(&job->outcome);
    return was_kept;
}

void unseen_deinit(struct unseen_records *records)
{
    g_queue_clear_full(&records->jobs, drop_record);
    pthread_mutex_destroy(&records->mutex);
}

static void report_error(struct unseen_records *records, uint32_t pid, struct outcome *job)
{
    const struct error *error = job->error;
    char origin[PHL_NAME_MAX + 32] = "";
    if (error->origin && error->origin != job->id)
        (void)snprintf(origin, sizeof origin, " (from %016" PRIx64 "%s%s)", error->origin,
                       *error->kernel ? " " : "", error->kernel);
    log_about(LOG_WARNING, &(struct log_subject){.job = job->id, .kernel = job->kernel},
              "process %u never saw that its job %016" PRIx64 " (%s) %s: %s%s", pid, job->id,
              job->kernel, error->state == PHL_ERROR ? "failed" : "was canceled", error->message,
              origin);
    keep(records, job);
}

/*
 * Reports the jobs that the session's end has canceled. Only the first one's record is kept, with
 * the same sentence in its log.
 */
static void report_abandoned(struct unseen_records *records, uint32_t pid, struct outcome *first,
                             uint64_t count)
{
    char line[128];
    int size = snprintf(line, sizeof line, "process %u went away, which canceled %" PRIu64 " job%s",
                        pid, count, count == 1 ? "" : "s");
    log_about(LOG_WARNING, &(struct log_subject){.job = first->id, .kernel = first->kernel},
              "%s, %s%016" PRIx64 " (%s)", line, count == 1 ? "" : "from ", first->id,
              first->kernel);
    metadata_append_text(job_of(first), line, (size_t)size);
    keep(records, first);
}

void unseen_report(struct unseen_records *records, struct owner *owner)
{
    struct unseen unseen = owner_take_unseen(owner);
    for (size_t i = 0; i < unseen.failed_count; i++)
        report_error(records, owner->pid, unseen.failed[i]);
    if (unseen.has_more)
        log_warning("process %u never saw the errors of further jobs", owner->pid);
    if (unseen.abandoned_count > 0)
        report_abandoned(records, owner->pid, unseen.first_abandoned, unseen.abandoned_count);
}
