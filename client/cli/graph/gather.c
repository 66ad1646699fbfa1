#include "client/cli/graph/gather.h"

#include "client/cli/lookup.h"
#include "client/cli/queues.h"
#include "client/cli/report.h"

enum {
    /* A program can end millions of jobs a second, and each takes about 600 bytes here. */
    RECORDED_MAX = 4 * 1000 * 1000,
};

static uint64_t time_of_day(void)
{
    return (uint64_t)g_get_real_time() * 1000;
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

static int list(source *from, phl_connection *connection, phl_job_visitor *visit, void *context)
{
    int error = phl_outcomes_list(connection, visit, context);
    from->taken_at = time_of_day();
    return error ? report_call(error) : learn_names(from, connection);
}

int gather_listing(source *from, phl_connection *connection)
{
    return list(from, connection, snapshot_add, from->outcomes);
}

static void add_step(source *from, const phl_trace_step *step)
{
    struct steps *steps = g_hash_table_lookup(from->recorded_steps, &step->job);
    if (!steps && g_hash_table_size(from->recorded_steps) == RECORDED_MAX) {
        from->lost++;
        return;
    }
    if (!steps) {
        steps = g_new(struct steps, 1);
        *steps = (struct steps){step->job, {.started_at = step->start}};
        g_hash_table_add(from->recorded_steps, steps);
    }
    struct timing *timing = &steps->timing;
    timing->started_at = MIN(timing->started_at, step->start);
    timing->ended_at = MAX(timing->ended_at, step->start + step->duration);
    timing->run_time += step->duration;
    timing->steps++;
}

static int add_page(const phl_trace_page *page, void *context)
{
    source *from = context;
    from->lost += page->lost;
    for (size_t i = 0; i < page->step_count; i++)
        add_step(from, page->steps[i]);
    for (size_t i = 0; i < page->job_count; i++) {
        if (from->outcomes->infos->len < RECORDED_MAX)
            snapshot_add(page->jobs[i], from->outcomes);
        else
            from->lost++;
    }
    return CODE_SUCCESS;
}

/* What was not over when the recording stopped, and the outcomes that are no jobs. */
static int add_remainder(const phl_job_info *info, void *context)
{
    source *from = context;
    bool belongs = info->kind != PHL_KIND_JOB || info->phase != PHL_ENDED ||
                   g_hash_table_contains(from->recorded_steps, &info->id) ||
                   info->ended_at >= from->taken_at;
    return belongs ? snapshot_add(info, from->outcomes) : 0;
}

int gather_recording(source *from, phl_connection *connection, struct recording *recording)
{
    from->recorded_steps = g_hash_table_new_full(lookup_hash, g_int64_equal, g_free, NULL);
    from->taken_at = time_of_day();
    from->boot_time = from->taken_at - (uint64_t)g_get_monotonic_time() * 1000;
    int code = learn_names(from, connection); /* some may be unlinked by the end */
    if (!code)
        code = recording_start(recording, connection);
    if (!code)
        code = recording_run(recording, connection, add_page, from);
    if (!code)
        return list(from, connection, add_remainder, from);
    from->taken_at = time_of_day();
    return code;
}
