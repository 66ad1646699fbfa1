#include "client/cli/graph/model/intervals.h"

static uint32_t count_before(const model *graph, const struct vertex *vertex, size_t offset,
                             uint64_t moment)
{
    uint32_t low = 0, high = vertex->interval_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (G_STRUCT_MEMBER(uint64_t, model_intervals(graph, vertex) + middle, offset) < moment)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t intervals_begun_before(const model *graph, const struct vertex *vertex, uint64_t moment)
{
    return count_before(graph, vertex, offsetof(struct interval, begin), moment);
}

uint32_t intervals_stepped_before(const model *graph, const struct vertex *vertex, uint64_t moment)
{
    return count_before(graph, vertex, offsetof(struct interval, step), moment);
}

/* A recording has only the end of a parent's last step, and its children may run on after that. */
static void find_ends(model *graph)
{
    uint32_t *parents = g_new(uint32_t, graph->count + 1);
    uint32_t *awaited = g_new(uint32_t, graph->count + 1); /* its children, and itself */
    for (uint32_t v = 0; v < graph->count; v++) {
        parents[v] = NO_INDEX;
        awaited[v] = 1;
    }
    for (uint32_t i = 0; i < graph->edges->len; i++) {
        const struct edge *edge = model_edge(graph, i);
        if (edge->link == LINK_CHILD) {
            parents[edge->to] = edge->from;
            awaited[edge->from]++;
        }
    }
    uint64_t now = graph->from->taken_at;
    for (uint32_t v = 0; v < graph->count; v++) {
        struct vertex *vertex = &graph->vertices[v];
        uint64_t own = vertex->info->phase == PHL_ENDED ? MIN(vertex->timing.ended_at, now) : now;
        if (vertex->timed)
            vertex->until = MAX(vertex->until, own);
        for (uint32_t done = v; --awaited[done] == 0 && parents[done] != NO_INDEX;) {
            struct vertex *parent = &graph->vertices[parents[done]];
            parent->until = MAX(parent->until, graph->vertices[done].until);
            done = parents[done];
        }
    }
    g_free(awaited);
    g_free(parents);
}

/* Each interval begins where the one before it ends. */
static void add_interval(model *graph, struct vertex *vertex, struct step step)
{
    struct interval interval;
    interval.begin = vertex->interval_count
                         ? model_intervals(graph, vertex)[vertex->interval_count - 1].end
                         : MIN(vertex->timing.started_at, vertex->until);
    interval.step = CLAMP(step.start, interval.begin, vertex->until);
    interval.end = CLAMP(step.end, interval.step, vertex->until);
    g_array_append_val(graph->intervals, interval);
    vertex->interval_count++;
}

/* When the step began that the job is known to be in, or else its end. */
static uint64_t last_step_start(const struct vertex *vertex)
{
    const phl_job_info *info = vertex->info;
    if (info->phase != PHL_RUNNING && info->phase != PHL_STOPPING)
        return vertex->until;
    return vertex->timing.steps ? vertex->until - info->long_step : vertex->timing.started_at;
}

/* If `other` ended between two steps, the later one is taken to have waited for it. */
static void leave_out_wait(model *graph, struct vertex *vertex, const struct vertex *other)
{
    if (!other->timed || (other->info->phase != PHL_ENDED && vertex->info->phase != PHL_WAITING))
        return;
    uint32_t next = intervals_stepped_before(graph, vertex, other->until);
    if (next < vertex->interval_count) {
        struct interval *interval = &model_intervals(graph, vertex)[next];
        interval->begin = MAX(interval->begin, other->until);
    }
}

static void leave_out_waits(model *graph, uint32_t v)
{
    struct vertex *vertex = &graph->vertices[v];
    for (uint32_t i = graph->in.starts[v]; i < graph->in.starts[v + 1]; i++) {
        const struct edge *edge = model_edge(graph, graph->in.edges[i]);
        if (edge->link != LINK_CHILD)
            leave_out_wait(graph, vertex, &graph->vertices[edge->from]);
    }
    for (uint32_t i = graph->out.starts[v]; i < graph->out.starts[v + 1]; i++) {
        const struct edge *edge = model_edge(graph, graph->out.edges[i]);
        if (edge->link == LINK_CHILD)
            leave_out_wait(graph, vertex, &graph->vertices[edge->to]);
    }
}

/* Unknown steps are taken to lie after the last wait, and what does not fit there at the start. */
static void place_unknown_steps(struct interval intervals[2], uint64_t run_time)
{
    uint64_t rest = run_time - MIN(run_time, intervals[1].end - intervals[1].begin);
    intervals[0].end = MIN(intervals[0].begin + rest, intervals[1].begin);
}

static void find_for(model *graph, uint32_t v)
{
    struct vertex *vertex = &graph->vertices[v];
    const struct timing *timing = &vertex->timing;
    bool known = timing->each || timing->steps == 1;
    vertex->first_interval = graph->intervals->len;
    for (guint i = 0; timing->each && i < timing->each->len; i++)
        add_interval(graph, vertex, g_array_index(timing->each, struct step, i));
    if (!timing->each)
        add_interval(
            graph, vertex,
            (struct step){timing->started_at, timing->started_at + (known ? timing->run_time : 0)});
    add_interval(graph, vertex, (struct step){last_step_start(vertex), vertex->until});
    leave_out_waits(graph, v);

    struct interval *intervals = model_intervals(graph, vertex);
    if (!known)
        place_unknown_steps(intervals, timing->run_time);
    for (uint32_t i = 0; i < vertex->interval_count; i++)
        vertex->time += intervals[i].end - intervals[i].begin;
}

void intervals_find(model *graph)
{
    find_ends(graph);
    for (uint32_t v = 0; v < graph->count; v++)
        if (graph->vertices[v].timing.started_at)
            find_for(graph, v);
}
