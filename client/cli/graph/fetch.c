#include "client/cli/graph/fetch.h"

#include "client/cli/info/lookup.h"
#include "client/cli/info/queues.h"
#include "client/cli/output/report.h"

#include <time.h>

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void name_queue(uint64_t queue, const char *value, long part, void *names)
{
    lookup_put(names, queue, part < 0 ? g_strdup(value) : g_strdup_printf("%s[%ld]", value, part));
}

static int learn_names(source *from, phl_connection *connection)
{
    int error = queues_list(connection, name_queue, from->queue_names);
    return error ? report_call(error) : CODE_SUCCESS;
}

int fetch_listing(source *from, phl_connection *connection)
{
    int error = phl_outcomes_list(connection, snapshot_add, from->outcomes);
    from->taken_at = clock_ns(CLOCK_REALTIME);
    return error ? report_call(error) : learn_names(from, connection);
}

struct recorder {
    source *from;
    uint64_t boot_time; /* when CLOCK_MONOTONIC was 0 */
};

static int add_page(const phl_trace_page *page, void *context)
{
    const struct recorder *recorder = context;
    recorder->from->lost += page->lost;
    for (size_t i = 0; i < page->step_count; i++) {
        const phl_trace_step *step = page->steps[i];
        uint64_t start = recorder->boot_time + step->start;
        source_add_step(recorder->from, step->job, (struct step){start, start + step->duration});
    }
    for (size_t i = 0; i < page->job_count; i++)
        source_add_job(recorder->from, page->jobs[i]);
    return CODE_SUCCESS;
}

/* What was not over when the recording stopped, and the outcomes that are no jobs. */
static int add_remainder(const phl_job_info *info, void *context)
{
    source *from = context;
    bool belongs = info->kind != PHL_KIND_JOB || info->phase != PHL_ENDED ||
                   g_hash_table_contains(from->recorded_steps, &info->id) ||
                   info->ended_at >= from->began_at;
    return belongs ? snapshot_add(info, from->outcomes) : 0;
}

int fetch_recording(source *from, phl_connection *connection, struct recording *recording)
{
    struct recorder recorder = {from, clock_ns(CLOCK_REALTIME)};
    recorder.boot_time -= clock_ns(CLOCK_MONOTONIC);
    int code = learn_names(from, connection); /* some may be unlinked by the end */
    if (!code)
        code = recording_start(recording, connection);
    if (code)
        return code;
    source_begin_recording(from, recorder.boot_time + recording->began);
    code = recording_run(recording, connection, add_page, &recorder);
    from->taken_at = from->began_at + recording->elapsed;
    if (code)
        return code;
    int error = phl_outcomes_list(connection, add_remainder, from);
    return error ? report_call(error) : learn_names(from, connection);
}
