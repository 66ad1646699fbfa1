#include "daemon/server/unseen.h"

#include "daemon/inspect/search.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/server/log.h"

#include <inttypes.h>
#include <stdio.h>

/* It guards each user's `unseen` too. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *users_by_job;

/* Takes over the reference. */
static void keep(struct account *account, struct outcome *job)
{
    pthread_mutex_lock(&mutex);
    if (!users_by_job)
        users_by_job = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(users_by_job, job, account);
    g_queue_push_tail(&account->unseen, job);
    struct outcome *oldest =
        account->unseen.length > LIMIT_UNSEEN_PER_USER ? g_queue_pop_head(&account->unseen) : NULL;
    g_hash_table_remove(users_by_job, oldest);
    pthread_mutex_unlock(&mutex);
    outcome_unref(oldest);
}

struct error *unseen_forget(struct job *job)
{
    struct outcome *record = &job->outcome;
    pthread_mutex_lock(&mutex);
    struct account *account = users_by_job ? g_hash_table_lookup(users_by_job, record) : NULL;
    if (account) {
        g_hash_table_remove(users_by_job, record);
        g_queue_remove(&account->unseen, record);
    }
    pthread_mutex_unlock(&mutex);
    if (!account)
        return registry_forget(job);
    metadata_drop_log(job); /* a worker's history may keep the rest */
    outcome_unref(record);
    return NULL;
}

static void report_error(struct session *session, struct outcome *job)
{
    const struct error *error = job->error;
    char origin[PHL_NAME_MAX + 32] = "";
    if (error->origin && error->origin != job->id)
        (void)snprintf(origin, sizeof origin, " (from %016" PRIx64 "%s%s)", error->origin,
                       *error->kernel ? " " : "", error->kernel);
    log_about(LOG_WARNING, &(struct log_subject){.job = job->id, .kernel = job->kernel},
              "process %u never saw that its job %016" PRIx64 " (%s) %s: %s%s", session->owner.pid,
              job->id, job->kernel, error->state == PHL_ERROR ? "failed" : "was canceled",
              error->message, origin);
    keep(session->account, job);
}

/* The first of them stands for all, with the same sentence in its log. */
static void report_abandoned(struct session *session, struct outcome *first, uint64_t count)
{
    char line[128];
    int size = snprintf(line, sizeof line, "process %u went away, which canceled %" PRIu64 " job%s",
                        session->owner.pid, count, count == 1 ? "" : "s");
    log_about(LOG_WARNING, &(struct log_subject){.job = first->id, .kernel = first->kernel},
              "%s, %s%016" PRIx64 " (%s)", line, count == 1 ? "" : "from ", first->id,
              first->kernel);
    metadata_append_text(job_of(first), line, (size_t)size);
    keep(session->account, first);
}

void unseen_report(struct session *session)
{
    struct unseen unseen = owner_take_unseen(&session->owner);
    for (size_t i = 0; i < unseen.failed_count; i++)
        report_error(session, unseen.failed[i]);
    if (unseen.has_more)
        log_line("process %u never saw the errors of further jobs", session->owner.pid);
    if (unseen.abandoned_count > 0)
        report_abandoned(session, unseen.first_abandoned, unseen.abandoned_count);
}
