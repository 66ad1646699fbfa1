#include "client/cli/graph/source.h"

#include "client/cli/lookup.h"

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

bool source_timing(const source *from, const phl_job_info *info, struct timing *timing)
{
    *timing = (struct timing){0};
    if (info->kind != PHL_KIND_JOB)
        return false;
    if (info->flags & (PHL_TIMED | PHL_DETACHED)) {
        *timing = (struct timing){info->started_at, info->ended_at, info->run_time, info->steps};
        return true;
    }
    if (!from->recorded_steps)
        return false;
    const struct steps *steps = g_hash_table_lookup(from->recorded_steps, &info->id);
    if (!steps)
        return !info->started;

    *timing = steps->timing;
    timing->started_at += from->boot_time;
    timing->ended_at = info->phase == PHL_ENDED ? timing->ended_at + from->boot_time : 0;
    return true;
}

const char *source_queue_name(const source *from, uint64_t queue)
{
    return lookup_get(from->queue_names, queue);
}
