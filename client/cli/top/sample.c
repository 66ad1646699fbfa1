#include "client/cli/top/sample.h"

#include "client/cli/daemon/sessions.h"
#include "client/cli/daemon/workers.h"

/*
 * To describe a job, the daemon may have to search all its jobs. So `top` does not ask if clients
 * have many. That count leaves out children, so it also limits the share of time spent on asking.
 */
enum {
    MANY_JOBS = 50000,
    TIME_SHARE = 50,  /* one part in so many */
    BURST_US = 50000, /* microseconds */
};

static int compare_loads(const void *left, const void *right)
{
    uint64_t a = ((const phl_session_info *)left)->jobs_unfinished;
    uint64_t b = ((const phl_session_info *)right)->jobs_unfinished;
    return (a < b) - (a > b);
}

static void describe_running(phl_connection *connection, sample *moment)
{
    static int64_t budget_spent_until; /* no job is described before this time */
    for (size_t i = 0; moment->status->jobs_unfinished < MANY_JOBS && i < moment->workers->len;
         i++) {
        int64_t start = g_get_monotonic_time();
        if (!sample_worker(moment, i)->job || budget_spent_until > start)
            continue;
        phl_job_info *info;
        if (phl_job_info_get(connection, sample_worker(moment, i)->job, &info) == 0) {
            snapshot_add(info, moment->running);
            phl_job_info_free(info);
        }
        budget_spent_until = MAX(budget_spent_until, start - (int64_t)BURST_US * TIME_SHARE) +
                             (g_get_monotonic_time() - start) * TIME_SHARE;
    }
}

int sample_take(phl_connection *connection, sample **moment)
{
    sample *now = *moment = g_new0(sample, 1);
    now->running = snapshot_new();
    int error = sessions_fetch(connection, &now->sessions);
    g_array_sort(now->sessions, compare_loads);
    if (!error)
        error = phl_status_get(connection, &now->status);
    if (!error)
        error = workers_fetch(connection, &now->workers);
    if (!error)
        describe_running(connection, now);
    return error;
}

void sample_free(sample *moment)
{
    if (!moment)
        return;
    phl_status_free(moment->status);
    g_clear_pointer(&moment->workers, g_array_unref);
    g_array_unref(moment->sessions);
    snapshot_free(moment->running);
    g_free(moment);
}
