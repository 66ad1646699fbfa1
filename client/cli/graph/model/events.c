#include "client/cli/graph/model/events.h"

#include "client/cli/graph/model/intervals.h"

/* A walk over the arcs that lead to an event. */
struct cursor {
    uint32_t event;
    uint32_t next;
};

uint64_t events_spawned_at(const struct vertex *child)
{
    uint64_t submitted = child->info->submitted_at, started = child->timing.started_at;
    return submitted && submitted < started ? submitted : started;
}

static void add_arc(events *all, uint32_t from, uint32_t to, uint32_t edge)
{
    struct arc arc = {from, to, edge};
    g_array_append_val(all->arcs, arc);
}

static uint32_t last_of(const events *all, uint32_t vertex)
{
    return all->first[vertex + 1] - 1;
}

/* A child comes from the last step that began before it, and leads to the first one after it. */
static void add_child(events *all, const model *graph, uint32_t index, bool by_interval)
{
    const struct edge *edge = model_edge(graph, index);
    const struct vertex *parent = &graph->vertices[edge->from], *child = &graph->vertices[edge->to];
    uint32_t first = all->first[edge->from], last = last_of(all, edge->from);
    uint32_t fork = first, join = last;
    if (by_interval && parent->interval_count && child->interval_count) {
        fork += MAX(intervals_stepped_before(graph, parent, events_spawned_at(child)), 1) - 1;
        fork = MIN(fork, last - 1);
        join = first + intervals_begun_before(graph, parent, child->until);
        join = CLAMP(join, fork + 1, last);
    }
    add_arc(all, fork, all->first[edge->to], index);
    add_arc(all, last_of(all, edge->to), join, index);
}

/*
 * A job can start before one that it depends on has ended. Either that one has released a buffer
 * early, or the job has a lazy buffer and waits for it in a later step.
 */
static void add_dependency(events *all, const model *graph, uint32_t index, bool by_interval)
{
    const struct edge *edge = model_edge(graph, index);
    const struct vertex *before = &graph->vertices[edge->from], *after = &graph->vertices[edge->to];
    uint32_t from = last_of(all, edge->from), first = all->first[edge->to];
    uint32_t later = by_interval ? intervals_begun_before(graph, after, before->until) : 0;
    if (!later || before->timing.started_at <= after->timing.started_at)
        add_arc(all, from, first, index);
    if (later && later < after->interval_count)
        add_arc(all, from, first + later, index);
}

static void put_in_order(events *all)
{
    all->order = g_new0(uint32_t, all->count + 1);
    bool *seen = g_new0(bool, all->count + 1);
    struct cursor *stack = g_new(struct cursor, all->count + 1);
    for (uint32_t root = 0, count = 0; root < all->count; root++) {
        if (seen[root])
            continue;
        seen[root] = true;
        stack[0] = (struct cursor){root, all->in.starts[root]};
        for (size_t height = 1; height;) {
            struct cursor *top = &stack[height - 1];
            if (top->next == all->in.starts[top->event + 1]) {
                all->order[count++] = stack[--height].event;
                continue;
            }
            uint32_t cause = events_arc_in(all, top->next++)->from;
            if (!seen[cause])
                stack[height++] = (struct cursor){cause, all->in.starts[cause]};
            seen[cause] = true;
        }
    }
    g_free(stack);
    g_free(seen);
}

events *events_new(const model *graph, bool by_interval)
{
    events *all = g_new0(events, 1);
    all->first = g_new0(uint32_t, graph->count + 1);
    for (uint32_t v = 0; v < graph->count; v++)
        all->first[v + 1] =
            all->first[v] + (by_interval ? MAX(graph->vertices[v].interval_count, 2) : 2);
    all->count = all->first[graph->count];
    all->vertex_of = g_new0(uint32_t, all->count + 1);
    all->arcs = g_array_new(FALSE, FALSE, sizeof(struct arc));
    for (uint32_t i = 0; i < graph->edges->len; i++) {
        if (model_edge(graph, i)->link == LINK_CHILD)
            add_child(all, graph, i, by_interval);
        else
            add_dependency(all, graph, i, by_interval);
    }
    for (uint32_t v = 0; v < graph->count; v++) {
        for (uint32_t event = all->first[v]; event < all->first[v + 1]; event++) {
            all->vertex_of[event] = v;
            if (event > all->first[v])
                add_arc(all, event - 1, event, NO_INDEX);
        }
    }
    adjacency_build(&all->in, all->count, all->arcs, offsetof(struct arc, to));
    put_in_order(all);
    return all;
}

void events_free(events *all)
{
    if (!all)
        return;
    g_free(all->first);
    g_free(all->vertex_of);
    g_array_unref(all->arcs);
    adjacency_clear(&all->in);
    g_free(all->order);
    g_free(all);
}
