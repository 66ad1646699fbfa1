/*
 * A parent begins before its children and ends after them. So what is put in order here is events,
 * two for each vertex: 2v is its beginning, and 2v + 1 its end.
 */
#include "client/cli/graph/paths.h"

/* An event that comes directly before another. */
struct cause {
    uint32_t event;
    uint32_t edge; /* NO_INDEX from a beginning to its end */
};

/* A walk over the causes of an event. */
struct cursor {
    uint32_t event;
    uint32_t next;
};

/* The best path that leads to an event. */
struct length {
    uint64_t time;
    uint32_t jobs;
    struct cause last;
};

static bool is_end(uint32_t event)
{
    return event % 2;
}

static bool next_cause(const model *graph, struct cursor *cursor, struct cause *cause)
{
    uint32_t vertex = cursor->event / 2;
    const struct adjacency *side = is_end(cursor->event) ? &graph->out : &graph->in;
    uint32_t count = side->starts[vertex + 1] - side->starts[vertex];
    while (cursor->next < count) {
        uint32_t index = side->edges[side->starts[vertex] + cursor->next++];
        const struct edge *edge = model_edge(graph, index);
        if (!is_end(cursor->event))
            *cause = (struct cause){2 * edge->from + (edge->link != LINK_CHILD), index};
        else if (edge->link == LINK_CHILD)
            *cause = (struct cause){2 * edge->to + 1, index};
        else
            continue;
        return true;
    }
    *cause = (struct cause){2 * vertex, NO_INDEX};
    return is_end(cursor->event) && cursor->next++ == count;
}

/* Each event comes after its causes, but for one in each cycle. */
static uint32_t *order_events(const model *graph)
{
    uint32_t *order = g_new0(uint32_t, 2 * graph->count + 1), count = 0;
    bool *seen = g_new0(bool, 2 * graph->count + 1);
    struct cursor *stack = g_new(struct cursor, 2 * graph->count + 1);
    for (uint32_t root = 0; root < 2 * graph->count; root++) {
        if (seen[root])
            continue;
        seen[root] = true;
        stack[0] = (struct cursor){root, 0};
        for (size_t height = 1; height;) {
            struct cause cause;
            if (!next_cause(graph, &stack[height - 1], &cause)) {
                order[count++] = stack[--height].event;
            } else if (!seen[cause.event]) {
                seen[cause.event] = true;
                stack[height++] = (struct cursor){cause.event, 0};
            }
        }
    }
    g_free(stack);
    g_free(seen);
    return order;
}

void paths_time(model *graph)
{
    uint32_t *order = order_events(graph);
    uint64_t *times = g_new0(uint64_t, 2 * graph->count + 1); /* when each happened */
    for (uint32_t i = 0; i < 2 * graph->count; i++) {
        uint32_t event = order[i];
        struct cause cause;
        for (struct cursor cursor = {event, 0}; next_cause(graph, &cursor, &cause);) {
            /* An any does not wait for all of its members. */
            if (graph->vertices[cause.event / 2].info->kind != PHL_KIND_ANY)
                times[event] = MAX(times[event], times[cause.event]);
        }

        struct vertex *vertex = &graph->vertices[event / 2];
        if (!is_end(event) || !is_job(vertex))
            continue;
        const struct timing *timing = &vertex->timing;
        uint64_t begin = MAX(timing->started_at, times[event]);
        uint64_t end = vertex->info->phase == PHL_ENDED ? timing->ended_at : graph->from->taken_at;
        vertex->time = MAX(timing->run_time, timing->started_at && end > begin ? end - begin : 0);
        times[event] = MAX(times[event], end);
    }
    g_free(times);
    g_free(order);
}

static bool is_longer(const struct length *a, const struct length *b, bool by_time)
{
    if (a->jobs != b->jobs && (!by_time || a->time == b->time))
        return a->jobs > b->jobs;
    return a->time > b->time;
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

static void measure(paths *found, model *graph, struct length *lengths, const bool *measured,
                    uint32_t event)
{
    struct vertex *vertex = &graph->vertices[event / 2];
    struct length best = {.last = {NO_INDEX, NO_INDEX}};
    struct cause cause;
    for (struct cursor cursor = {event, 0}; next_cause(graph, &cursor, &cause);) {
        if (!measured[cause.event]) {
            found->cyclic = true;
            continue;
        }
        if (best.last.event == NO_INDEX ||
            is_longer(&lengths[cause.event], &best, found->by_time)) {
            best = lengths[cause.event];
            best.last = cause;
        }
        if (!is_end(event))
            vertex->depth = MAX(vertex->depth, graph->vertices[cause.event / 2].depth + 1);
    }
    if (is_end(event)) {
        best.time += vertex->time;
        best.jobs += is_job(vertex);
    }
    lengths[event] = best;
    found->max_depth = MAX(found->max_depth, vertex->depth);
}

/* It meets a parent twice, and lists it where it begins. */
static void mark_critical(paths *found, model *graph, const struct length *lengths, uint32_t last)
{
    found->critical_time = lengths[last].time;
    found->critical_jobs = lengths[last].jobs;
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t event = last; event != NO_INDEX; event = lengths[event].last.event) {
        g_array_append_val(events, event);
        if (lengths[event].last.edge != NO_INDEX)
            model_edge(graph, lengths[event].last.edge)->critical = true;
    }
    for (guint i = events->len; i-- > 0;) {
        uint32_t vertex = g_array_index(events, uint32_t, i) / 2;
        if (!graph->vertices[vertex].critical)
            g_array_append_val(found->critical, vertex);
        graph->vertices[vertex].critical = true;
    }
}

paths *paths_new(model *graph)
{
    paths *found = g_new0(paths, 1);
    found->critical = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    count_jobs(found, graph);

    uint32_t *order = order_events(graph);
    struct length *lengths = g_new0(struct length, 2 * graph->count + 1);
    bool *measured = g_new0(bool, 2 * graph->count + 1);
    uint32_t last = NO_INDEX;
    for (uint32_t i = 0; i < 2 * graph->count; i++) {
        uint32_t event = order[i];
        measure(found, graph, lengths, measured, event);
        measured[event] = true;
        if (last == NO_INDEX || is_longer(&lengths[event], &lengths[last], found->by_time))
            last = event;
    }
    if (last != NO_INDEX)
        mark_critical(found, graph, lengths, last);
    g_free(measured);
    g_free(lengths);
    g_free(order);
    return found;
}

void paths_free(paths *found)
{
    if (!found)
        return;
    g_array_unref(found->critical);
    g_free(found);
}
