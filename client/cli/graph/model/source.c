#include "client/cli/graph/model/source.h"

#include "client/cli/info/lookup.h"

enum {
    /* A program can end millions of jobs a second, and each takes about 600 bytes here. */
    JOBS_MAX = 4 * 1000 * 1000,
    /* Past this, a job that takes another step keeps only its totals. */
    STEPS_MAX = 4 * JOBS_MAX,
};

struct recorded {
    phl_id job;
    struct timing timing;
};

source *source_new(void)
{
    source *from = g_new0(source, 1);
    from->outcomes = snapshot_new();
    from->queue_names = lookup_new(g_free);
    return from;
}

void source_free(source *from)
{
    if (!from)
        return;
    snapshot_free(from->outcomes);
    g_clear_pointer(&from->recorded_steps, g_hash_table_unref);
    g_hash_table_unref(from->queue_names);
    g_free(from);
}

static void free_recorded(void *pointer)
{
    struct recorded *recorded = pointer;
    g_clear_pointer(&recorded->timing.each, g_array_unref);
    g_free(recorded);
}

void source_begin_recording(source *from, uint64_t now)
{
    from->recorded_steps = g_hash_table_new_full(lookup_hash, g_int64_equal, free_recorded, NULL);
    from->began_at = now;
}

static void keep_step(source *from, struct timing *timing, struct step step)
{
    if (from->steps_kept >= STEPS_MAX) {
        g_clear_pointer(&timing->each, g_array_unref);
        return;
    }
    if (!timing->each) {
        struct step first = {timing->started_at, timing->ended_at};
        timing->each = g_array_sized_new(FALSE, FALSE, sizeof step, 2);
        g_array_append_val(timing->each, first);
        from->steps_kept++;
    }
    g_array_append_val(timing->each, step);
    from->steps_kept++;
}

void source_add_step(source *from, phl_id job, struct step step)
{
    step.start = MAX(step.start, from->began_at);
    step.end = MAX(step.end, step.start);
    struct recorded *recorded = g_hash_table_lookup(from->recorded_steps, &job);
    if (recorded) {
        keep_step(from, &recorded->timing, step);
    } else if (g_hash_table_size(from->recorded_steps) < JOBS_MAX) {
        recorded = g_new(struct recorded, 1);
        *recorded = (struct recorded){job, {.started_at = step.start}};
        g_hash_table_add(from->recorded_steps, recorded);
    } else {
        from->lost++;
        return;
    }
    struct timing *timing = &recorded->timing;
    timing->started_at = MIN(timing->started_at, step.start);
    timing->ended_at = MAX(timing->ended_at, step.end);
    timing->run_time += step.end - step.start;
    timing->steps++;
}

void source_add_job(source *from, const phl_job_info *info)
{
    if (from->outcomes->infos->len < JOBS_MAX)
        snapshot_add(info, from->outcomes);
    else
        from->lost++;
}

static int compare_steps(gconstpointer left, gconstpointer right)
{
    const struct step *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* The daemon's own figures are 0 for a job that keeps no times. */
static struct timing recorded_timing(source *from, const phl_job_info *info)
{
    struct recorded *recorded = g_hash_table_lookup(from->recorded_steps, &info->id);
    struct timing timing = {.started_at = info->started_at, .ended_at = info->ended_at};
    if (recorded)
        timing = recorded->timing;
    if (timing.each)
        g_array_sort(timing.each, compare_steps);
    if (info->started_at && info->started_at < from->began_at)
        timing.started_at = from->began_at;
    if (info->phase != PHL_ENDED)
        timing.ended_at = 0;
    return timing;
}

bool source_timing(source *from, const phl_job_info *info, struct timing *timing)
{
    *timing = (struct timing){0};
    if (info->kind != PHL_KIND_JOB)
        return false;
    bool keeps_times = info->flags & (PHL_TIMED | PHL_DETACHED);
    if (!from->recorded_steps) {
        if (keeps_times)
            *timing = (struct timing){info->started_at, info->ended_at, info->run_time, info->steps,
                                      NULL};
        return keeps_times;
    }
    *timing = recorded_timing(from, info);
    /* A step is recorded when it returns, which the slowest may not have done. */
    if (!timing->started_at && info->long_step)
        timing->started_at = MAX(from->taken_at - info->long_step, from->began_at);
    return keeps_times || timing->started_at || !info->started;
}

const char *source_queue_name(const source *from, uint64_t queue)
{
    return lookup_get(from->queue_names, queue);
}
