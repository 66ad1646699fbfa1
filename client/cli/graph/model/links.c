#include "client/cli/graph/model/links.h"

#include "client/cli/info/queues.h"

#include <stdlib.h>

/* A ticket in a value's queue, and the vertex that has it. */
struct queue_entry {
    uint32_t queue;
    uint32_t epoch;
    uint32_t vertex;
    bool writes;
};

static bool is_child_of(const struct vertex *child, const struct vertex *parent)
{
    return is_job(child) && child->info->parent == parent->info->id;
}

static void add(model *graph, uint32_t from, uint32_t to, uint8_t link, const char *value)
{
    if (from == NO_INDEX || to == NO_INDEX || from == to)
        return;
    /* A child runs inside its parent, so any other edge between the two would make a cycle. */
    const struct vertex *first = &graph->vertices[from], *second = &graph->vertices[to];
    if (link != LINK_CHILD && (is_child_of(first, second) || is_child_of(second, first)))
        return;
    struct edge edge = {.from = from, .to = to, .link = link, .value = value};
    g_array_append_val(graph->edges, edge);
}

static bool has_lost_members(const phl_job_info *info)
{
    return info->state != PHL_PENDING &&
           (info->kind == PHL_KIND_ALL || info->kind == PHL_KIND_ANY ||
            info->kind == PHL_KIND_STOP);
}

static void add_stated(model *graph, uint32_t vertex)
{
    const phl_job_info *info = graph->vertices[vertex].info;
    for (size_t i = 0; i < info->after_count; i++) {
        uint32_t before = model_find(graph, info->after[i]);
        add(graph, before, vertex, LINK_AFTER, NULL);
        graph->vertices[vertex].follows_unknown |=
            before == NO_INDEX || has_lost_members(graph->vertices[before].info);
    }

    /* Until a job starts, the outcomes that block it are those of its after list. */
    for (size_t i = 0; info->started && i < info->blocker_count; i++)
        if (info->blockers[i]->by == PHL_BY_OUTCOME)
            add(graph, model_find(graph, info->blockers[i]->subject), vertex, LINK_WAITS, NULL);

    if (info->parent && info->kind == PHL_KIND_JOB)
        add(graph, model_find(graph, info->parent), vertex, LINK_CHILD, NULL);
    else if (info->parent)
        add(graph, vertex, model_find(graph, info->parent), LINK_WAITS, NULL);
}

static int compare_entries(const void *left, const void *right)
{
    const struct queue_entry *a = left, *b = right;
    if (a->queue != b->queue)
        return a->queue < b->queue ? -1 : 1;
    if (a->epoch != b->epoch)
        return a->epoch < b->epoch ? -1 : 1;
    if (a->writes != b->writes)
        return a->writes ? -1 : 1;
    return (a->vertex > b->vertex) - (a->vertex < b->vertex);
}

/* Epochs that are half their range apart have wrapped, and the low ones are the later. */
static void unwrap(struct queue_entry *entries, size_t count)
{
    if (entries[count - 1].epoch - entries[0].epoch < EPOCH_MODULUS / 2)
        return;
    for (size_t i = 0; entries[i].epoch < EPOCH_MODULUS / 2; i++)
        entries[i].epoch += EPOCH_MODULUS;
    qsort(entries, count, sizeof *entries, compare_entries);
}

static uint32_t last_to_end(const model *graph, const struct queue_entry *entries, size_t count)
{
    uint32_t last = NO_INDEX;
    uint64_t latest = 0;
    for (size_t i = 0; i < count; i++) {
        const struct vertex *vertex = &graph->vertices[entries[i].vertex];
        uint64_t end = vertex->info->phase == PHL_ENDED ? vertex->timing.ended_at : UINT64_MAX;
        if (end >= latest) {
            latest = end;
            last = entries[i].vertex;
        }
    }
    return last;
}

/*
 * Where the writer between two epochs of readers is gone, each later reader follows every earlier
 * one. That could be the square of their number, so the one that ends last stands for them all.
 */
static void add_queue(model *graph, const struct queue_entry *entries, size_t count)
{
    const char *name = source_queue_name(graph->from, entries[0].queue);
    uint32_t before = NO_INDEX; /* what a reader follows */
    size_t readers = 0;         /* where the readers since the last known writer begin */
    size_t epoch = 0;           /* and where those of the last epoch do */
    for (size_t i = 0; i < count; i++) {
        uint32_t vertex = entries[i].vertex;
        if (!entries[i].writes) {
            if (i > epoch && entries[i].epoch != entries[epoch].epoch) {
                before = last_to_end(graph, entries + epoch, i - epoch);
                epoch = i;
            }
            add(graph, before, vertex, LINK_DATA, name);
            continue;
        }
        if (readers == i)
            add(graph, before, vertex, LINK_DATA, name);
        for (; readers < i; readers++)
            add(graph, entries[readers].vertex, vertex, LINK_DATA, name);
        before = vertex;
        readers = epoch = i + 1;
    }
}

static void add_queues(model *graph)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct queue_entry));
    for (uint32_t vertex = 0; vertex < graph->count; vertex++) {
        const phl_job_info *info = graph->vertices[vertex].info;
        for (size_t i = 0; i < info->ticket_count; i++) {
            const phl_ticket *ticket = info->tickets[i];
            struct queue_entry entry = {(uint32_t)ticket->queue, ticket->epoch % EPOCH_MODULUS,
                                        vertex, ticket->writes};
            g_array_append_val(all, entry);
        }
    }
    g_array_sort(all, compare_entries);

    for (size_t first = 0, count; first < all->len; first += count) {
        struct queue_entry *entries = &g_array_index(all, struct queue_entry, first);
        for (count = 1; first + count < all->len && entries[count].queue == entries[0].queue;)
            count++;
        unwrap(entries, count);
        add_queue(graph, entries, count);
    }
}

void links_find(model *graph)
{
    for (uint32_t vertex = 0; vertex < graph->count; vertex++)
        add_stated(graph, vertex);
    add_queues(graph);
}
