#include "daemon/inspect/priority.h"

#include "daemon/inspect/links.h"
#include "daemon/inspect/search.h"
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/sched/executor.h"

#include <glib.h>

/* An outcome that has not stopped. Its links are ranges in the graph's arrays. */
struct node {
    struct outcome *outcome;
    size_t after, after_end, waits, waits_end;
    int8_t priority;
    bool is_raised;
};

/* A ticket that has not retired, a child, or an id. These are sorted, and found by their key. */
struct edge {
    uint64_t key; /* the queue, the parent or the id */
    uint64_t order;
    uint32_t node;
    uint32_t passed; /* in a key's first edge: how many of that key's have been visited */
};

struct graph {
    struct priority_pass *pass;
    struct links *links;
    GArray *nodes, *after, *waits;
    GArray *tickets, *children, *ids;
    GArray *stack; /* of the nodes whose links are yet to be followed */
};

#define NODE(graph, index) (&g_array_index((graph)->nodes, struct node, index))
#define EDGE(array, index) (&g_array_index(array, struct edge, index))

/* Reading */

/* A writer begins an epoch, and its readers follow it. */
static uint64_t order_of(uint64_t stamp)
{
    return 2 * stamp_epoch(stamp) + !(stamp & STAMP_WRITES);
}

static void add_links(struct graph *graph, struct node *node)
{
    const struct links *links = graph->links;
    links_collect(graph->links, node->outcome, true);
    node->after = graph->after->len;
    g_array_append_vals(graph->after, links->after, (guint)links_present(links->after_count));
    /* No ticket leads from a range to the child that is ahead. This raises the first of those. */
    for (size_t i = 0; i < links_present(links->blocker_count); i++)
        if (links->blockers[i].holders.writer)
            g_array_append_val(graph->after, links->blockers[i].holders.writer);
    node->after_end = graph->after->len;
    node->waits = graph->waits->len;
    for (size_t i = 0; i < links_present(links->ticket_count); i++) {
        uint64_t stamp = links->tickets[i].stamp;
        struct edge ticket = {stamp_queue(stamp), order_of(stamp), graph->nodes->len, 0};
        if ((stamp & STAMP_STATE) != PHL_RETIRED)
            g_array_append_val(graph->tickets, ticket);
        if ((stamp & STAMP_STATE) == PHL_QUEUED)
            g_array_append_val(graph->waits, ticket);
    }
    node->waits_end = graph->waits->len;
}

static void add_node(struct outcome *outcome, void *context)
{
    struct graph *graph = context;
    if (outcome->uid != graph->pass->uid || (outcome_word(outcome) & OUTCOME_STOPPED))
        return;
    struct node node = {.outcome = outcome_ref(outcome), .priority = PHL_PRIORITY_LOW};
    struct edge edge = {.key = outcome->id, .node = graph->nodes->len};
    g_array_append_val(graph->ids, edge);
    if (outcome_is_job(outcome)) {
        struct job *job = job_of(outcome);
        node.priority = (int8_t)task_priority(&job->task);
        node.is_raised = job == graph->pass->raised;
        if (!graph->pass->raised)
            graph->pass->found_priorities |= priority_may_propagate(job);
        if ((edge.key = job->parent_id))
            g_array_append_val(graph->children, edge);
    }
    /* In a host, a root's buffers come and go without a lock, so they cannot be read here. */
    if (!graph->pass->raised || !outcome_is_job(outcome) || job_of(outcome)->parent_id)
        add_links(graph, &node);
    g_array_append_val(graph->nodes, node);
}

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left;
    const struct edge *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* Propagating */

/* Raises the nodes of the edges that have the key of `limit` and an earlier order. */
static void raise_before(struct graph *graph, GArray *edges, struct edge limit, int8_t priority)
{
    size_t first = 0;
    for (size_t end = edges->len; first < end;) {
        size_t middle = (first + end) / 2;
        if (EDGE(edges, middle)->key < limit.key)
            first = middle + 1;
        else
            end = middle;
    }
    if (first == edges->len || EDGE(edges, first)->key != limit.key)
        return;
    for (uint32_t *passed = &EDGE(edges, first)->passed;
         first + *passed < edges->len && compare_edges(EDGE(edges, first + *passed), &limit) < 0;
         ++*passed) {
        uint32_t index = EDGE(edges, first + *passed)->node;
        struct node *node = NODE(graph, index);
        if (node->priority < priority) {
            node->priority = priority;
            node->is_raised = true;
            g_array_append_val(graph->stack, index);
        }
    }
}

static void follow(struct graph *graph, const struct node *node)
{
    if (node->is_raised)
        raise_before(graph, graph->children, (struct edge){node->outcome->id, 1, 0, 0},
                     node->priority);
    if (outcome_state(node->outcome) != PHL_PENDING)
        return;
    for (size_t i = node->after; i < node->after_end; i++)
        raise_before(graph, graph->ids,
                     (struct edge){g_array_index(graph->after, phl_id, i), 1, 0, 0},
                     node->priority);
    for (size_t i = node->waits; i < node->waits_end; i++)
        raise_before(graph, graph->tickets, *EDGE(graph->waits, i), node->priority);
}

/* The higher priority goes first, so no edge needs a second visit. */
static void propagate(struct graph *graph)
{
    g_array_sort(graph->tickets, compare_edges);
    g_array_sort(graph->children, compare_edges);
    g_array_sort(graph->ids, compare_edges);
    for (int priority = PHL_PRIORITY_HIGH; priority > PHL_PRIORITY_LOW; priority--) {
        for (uint32_t i = 0; i < graph->nodes->len; i++)
            if (NODE(graph, i)->priority == priority)
                g_array_append_val(graph->stack, i);
        while (graph->stack->len > 0) {
            uint32_t index = g_array_index(graph->stack, uint32_t, graph->stack->len - 1);
            g_array_set_size(graph->stack, graph->stack->len - 1);
            follow(graph, NODE(graph, index));
        }
    }
}

/* Writing */

static struct job *raised_job(const struct node *node)
{
    return node->is_raised && outcome_is_job(node->outcome) ? job_of(node->outcome) : NULL;
}

static void apply(struct graph *graph)
{
    g_autoptr(GHashTable) reordered = g_hash_table_new(NULL, NULL);
    struct job *job;
    for (uint32_t i = 0; i < graph->nodes->len; i++)
        if ((job = raised_job(NODE(graph, i))))
            task_set_priority(&job->task, NODE(graph, i)->priority);
    for (uint32_t i = 0; i < graph->nodes->len; i++) {
        job = raised_job(NODE(graph, i));
        if (!job || (graph->pass->pass_on && graph->pass->pass_on(job)))
            continue;
        /* A child's placement may still change. A parent that waits stands for its children. */
        unsigned index = job->parent_id ? SCHEDULER_DEFAULT : job->task.placement.executor;
        struct executor *executor = container_of(schedulers[index], struct executor, scheduler);
        uint16_t flow = job->task.flow;
        if (executor->reorder && (job_phase(job) == PHL_READY || job_scope(job)) &&
            g_hash_table_add(reordered, GUINT_TO_POINTER(flow * SCHEDULERS + index)))
            executor->reorder(executor, flow);
    }
}

static GArray *new_array(size_t element_size)
{
    return g_array_new(false, false, (guint)element_size);
}

void priority_propagate(struct priority_pass *pass)
{
    g_autofree struct links *links = g_new(struct links, 1);
    g_autoptr(GArray) nodes = new_array(sizeof(struct node));
    g_autoptr(GArray) after = new_array(sizeof(phl_id));
    g_autoptr(GArray) waits = new_array(sizeof(struct edge));
    g_autoptr(GArray) tickets = new_array(sizeof(struct edge));
    g_autoptr(GArray) children = new_array(sizeof(struct edge));
    g_autoptr(GArray) ids = new_array(sizeof(struct edge));
    g_autoptr(GArray) stack = new_array(sizeof(uint32_t));
    struct graph graph = {pass, links, nodes, after, waits, tickets, children, ids, stack};
    size_t cursor = 0;
    do {
        search_visit_batch(&cursor, add_node, &graph);
        defer_run();
    } while (cursor);
    if (pass->found_priorities || pass->raised) {
        propagate(&graph);
        apply(&graph);
    }
    for (uint32_t i = 0; i < nodes->len; i++)
        outcome_unref(NODE(&graph, i)->outcome);
    defer_run();
}
