/*
 * A path counts each moment once. When it goes on to an interval that began before the end of its
 * last one, it first gives up the overlap. So no path is longer than the run, whatever the edges.
 */
#include "client/cli/graph/model/paths.h"

#include "client/cli/graph/model/events.h"

/* The best path that leads to an event, and through it. */
struct length {
    uint64_t time;
    uint64_t until;         /* the moment up to which that is counted */
    const struct arc *last; /* NULL if it begins here */
    uint32_t jobs;
    bool known;
};

struct walk {
    model *graph;
    const events *events;
    struct length *lengths; /* for each event */
    bool by_time;
};

static bool is_longer(const struct length *a, const struct length *b)
{
    return a->time != b->time ? a->time > b->time : a->jobs > b->jobs;
}

/* A few timed jobs among many say nothing about which path takes longest. */
static void count_jobs(paths *found, const model *graph)
{
    bool any_time = false;
    for (uint32_t i = 0; i < graph->count; i++) {
        const struct vertex *vertex = &graph->vertices[i];
        found->jobs += is_job(vertex);
        found->untimed_jobs += is_job(vertex) && !vertex->timed;
        any_time |= vertex->time > 0;
    }
    found->by_time = any_time && found->untimed_jobs <= found->jobs / 2;
}

static void find_depths(paths *found, model *graph, const events *all)
{
    bool *passed = g_new0(bool, all->count + 1);
    for (uint32_t i = 0; i < all->count; i++) {
        uint32_t event = all->order[i], v = all->vertex_of[event];
        struct vertex *vertex = &graph->vertices[v];
        for (uint32_t j = all->in.starts[event]; j < all->in.starts[event + 1]; j++) {
            uint32_t cause = events_arc_in(all, j)->from;
            if (!passed[cause])
                found->cyclic = true;
            else if (event == all->first[v])
                vertex->depth =
                    MAX(vertex->depth, graph->vertices[all->vertex_of[cause]].depth + 1);
        }
        passed[event] = true;
        found->max_depth = MAX(found->max_depth, vertex->depth);
    }
    g_free(passed);
}

static struct vertex *vertex_at(const struct walk *walk, uint32_t event)
{
    return &walk->graph->vertices[walk->events->vertex_of[event]];
}

/* NULL if no time is counted there. */
static const struct interval *interval_at(const struct walk *walk, uint32_t event)
{
    const struct vertex *vertex = vertex_at(walk, event);
    if (!walk->by_time || !vertex->interval_count)
        return NULL;
    return &model_intervals(walk->graph,
                            vertex)[event - walk->events->first[walk->events->vertex_of[event]]];
}

static bool is_spawn(const struct walk *walk, const struct arc *arc)
{
    if (arc->edge == NO_INDEX)
        return false;
    const struct edge *edge = model_edge(walk->graph, arc->edge);
    return edge->link == LINK_CHILD && edge->to == walk->events->vertex_of[arc->to];
}

/* The path that comes along the arc, without the event that it leads to. */
static struct length follow(const struct walk *walk, const struct arc *arc)
{
    struct length length = walk->lengths[arc->from];
    length.last = arc;
    const struct interval *interval = interval_at(walk, arc->to);
    if (!interval)
        return length;
    uint64_t moment = interval->begin;
    if (is_spawn(walk, arc))
        moment = MIN(moment, events_spawned_at(vertex_at(walk, arc->to)));
    if (length.until > moment)
        length.time -= MIN(length.time, length.until - moment);
    return length;
}

static void measure(struct walk *walk, uint32_t event)
{
    const events *all = walk->events;
    struct length best = {0};
    for (uint32_t i = all->in.starts[event]; i < all->in.starts[event + 1]; i++) {
        const struct arc *arc = events_arc_in(all, i);
        struct length length = follow(walk, arc);
        if (length.known && (!best.known || is_longer(&length, &best)))
            best = length;
    }
    const struct interval *interval = interval_at(walk, event);
    if (interval) {
        best.time += interval->end - interval->begin;
        best.until = interval->end;
    }
    if (event + 1 == all->first[all->vertex_of[event] + 1])
        best.jobs += is_job(vertex_at(walk, event));
    best.known = true;
    walk->lengths[event] = best;
}

/* It meets a job several times, and lists it where it first does. */
static void mark_critical(paths *found, const struct walk *walk, uint32_t last)
{
    uint64_t left = found->critical_time = walk->lengths[last].time;
    g_autoptr(GArray) met = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t event = last; event != NO_INDEX;) {
        const struct arc *arc = walk->lengths[event].last;
        uint64_t before = arc ? follow(walk, arc).time : 0;
        vertex_at(walk, event)->critical_time += left - MIN(left, before);
        left = MIN(left, before);
        g_array_append_val(met, walk->events->vertex_of[event]);
        if (arc && arc->edge != NO_INDEX)
            model_edge(walk->graph, arc->edge)->critical = true;
        event = arc ? arc->from : NO_INDEX;
    }
    for (guint i = met->len; i-- > 0;) {
        uint32_t index = g_array_index(met, uint32_t, i);
        struct vertex *vertex = &walk->graph->vertices[index];
        if (vertex->critical)
            continue;
        vertex->critical = true;
        found->critical_jobs += is_job(vertex);
        g_array_append_val(found->critical, index);
    }
}

static void find_critical(paths *found, model *graph, const events *all)
{
    struct walk walk = {graph, all, g_new0(struct length, all->count + 1), found->by_time};
    uint32_t last = NO_INDEX;
    for (uint32_t i = 0; i < all->count; i++) {
        uint32_t event = all->order[i];
        measure(&walk, event);
        if (last == NO_INDEX || is_longer(&walk.lengths[event], &walk.lengths[last]))
            last = event;
    }
    if (last != NO_INDEX)
        mark_critical(found, &walk, last);
    g_free(walk.lengths);
}

paths *paths_new(model *graph)
{
    paths *found = g_new0(paths, 1);
    found->critical = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    count_jobs(found, graph);

    events *all = events_new(graph, false);
    find_depths(found, graph, all);
    if (found->by_time) {
        events_free(all);
        all = events_new(graph, true);
    }
    find_critical(found, graph, all);
    events_free(all);
    return found;
}

void paths_free(paths *found)
{
    if (!found)
        return;
    g_array_unref(found->critical);
    g_free(found);
}
