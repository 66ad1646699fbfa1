/*
 * Builds the wait-for graph that is reachable from the subject. A node can go on once all that it
 * waits for can, or with `needs_any` once one of them can. Those that never can are stuck, and
 * following them leads to a cycle. Queues and processes are nodes too, which keeps the edges few
 * when many outcomes wait for many others.
 */
#include "client/cli/why/waits.h"

#define NONE G_MAXUINT

enum node_kind {
    OUTCOME,
    QUEUE,
    PROCESS,
    FINISH, /* all the jobs of a process */
    KINDS,
};

struct node {
    enum node_kind kind;
    uint64_t key; /* an id, a queue or a pid */
    const phl_job_info *info;
    bool needs_any;
    guint first_edge, edge_count;
    guint first_waiter; /* an edge that leads here */
    guint needs;        /* how many more of its edges must lead to a node that can go on */
    guint reached_by;   /* an edge, for the search that is under way */
};

struct edge {
    guint from, to;
    enum via via;
    guint next_waiter;
};

struct graph {
    const daemon_state *daemon;
    GArray *nodes, *edges;
    GHashTable *numbers[KINDS]; /* of the nodes, plus one, by key */
};

static struct node *node_at(const struct graph *graph, guint number)
{
    return &g_array_index(graph->nodes, struct node, number);
}

static struct edge *edge_at(const struct graph *graph, guint number)
{
    return &g_array_index(graph->edges, struct edge, number);
}

static guint node_for(struct graph *graph, enum node_kind kind, uint64_t key,
                      const phl_job_info *info)
{
    guint known = GPOINTER_TO_UINT(lookup_get(graph->numbers[kind], key));
    if (known)
        return known - 1;
    struct node node = {kind, key, info, .first_waiter = NONE, .reached_by = NONE};
    g_array_append_val(graph->nodes, node);
    lookup_put(graph->numbers[kind], key, GUINT_TO_POINTER(graph->nodes->len));
    return graph->nodes->len - 1;
}

static void add_edge(struct graph *graph, guint from, enum via via, guint to)
{
    struct edge edge = {from, to, via, node_at(graph, to)->first_waiter};
    node_at(graph, to)->first_waiter = graph->edges->len;
    g_array_append_val(graph->edges, edge);
}

/* Returns false for one that is gone. */
static bool wait_for(struct graph *graph, guint from, enum via via, const phl_job_info *info)
{
    if (info)
        add_edge(graph, from, via, node_for(graph, OUTCOME, info->id, info));
    return info;
}

static void wait_for_each(struct graph *graph, guint from, enum via via, const GPtrArray *infos)
{
    for (guint i = 0; infos && i < infos->len; i++)
        wait_for(graph, from, via, infos->pdata[i]);
}

static void wait_for_jobs_of(struct graph *graph, guint from, uint64_t pid)
{
    const snapshot *outcomes = graph->daemon->outcomes;
    for (size_t i = 0; i < outcomes->infos->len; i++) {
        const phl_job_info *job = snapshot_at(outcomes, i);
        if (job->kind == PHL_KIND_JOB && job->phase != PHL_ENDED && job->pid == pid &&
            !job->parent && !(job->flags & PHL_DETACHED))
            wait_for(graph, from, VIA_FINISH, job);
    }
}

static void wait_for_queue(struct graph *graph, guint from, uint64_t queue)
{
    if (lookup_get(graph->daemon->holders, queue))
        add_edge(graph, from, VIA_VALUE, node_for(graph, QUEUE, queue, NULL));
}

/* A split or merge that has ended early keeps all its tickets until each has had its turn. */
static bool keeps_tickets(const phl_job_info *info)
{
    return info->phase == PHL_ENDED && (g_str_equal(info->kernel, "builtin.split") ||
                                        g_str_equal(info->kernel, "builtin.merge"));
}

/* The next two return false if the node can go on whatever its edges lead to. */

static bool expand_outcome(struct graph *graph, guint number, const phl_job_info *info)
{
    const daemon_state *daemon = graph->daemon;
    bool whole = !info->links_cut;
    if (is_controlled_by_process(info))
        add_edge(graph, number, VIA_PROCESS, node_for(graph, PROCESS, info->pid, NULL));
    if (info->kind == PHL_KIND_WATCH && info->state == PHL_PENDING)
        wait_for_each(graph, number, VIA_PUBLISH, daemon_state_publishes(daemon, info));
    for (size_t i = 0; i < info->blocker_count; i++) {
        uint64_t subject = info->blockers[i]->subject;
        if (info->blockers[i]->by == PHL_BY_OUTCOME)
            whole &=
                wait_for(graph, number, info->kind == PHL_KIND_JOB ? VIA_DEPENDENCY : VIA_MEMBER,
                         snapshot_find(daemon->outcomes, subject));
        else if (info->blockers[i]->by == PHL_BY_QUEUE)
            wait_for_queue(graph, number, subject);
        else if (info->blockers[i]->by == PHL_BY_CHILDREN)
            wait_for_each(graph, number, VIA_CHILD, lookup_get(daemon->children, info->id));
    }
    for (size_t i = 0; keeps_tickets(info) && i < info->ticket_count; i++)
        if (info->tickets[i]->stand == PHL_QUEUED)
            wait_for_queue(graph, number, info->tickets[i]->queue);
    bool needs_any = info->kind == PHL_KIND_ANY || info->kind == PHL_KIND_WATCH;
    node_at(graph, number)->needs_any = needs_any;
    return whole || !needs_any;
}

static bool expand_process(struct graph *graph, guint number, uint64_t pid)
{
    const struct process_waits *process_waits = lookup_get(graph->daemon->processes, pid);
    node_at(graph, number)->needs_any = true;
    /* A job does not say which of a process's sessions it counts for. */
    if (!process_waits || (process_waits->finishing && process_waits->busy_sessions != 1))
        return false;
    if (process_waits->finishing)
        add_edge(graph, number, VIA_FINISH, node_for(graph, FINISH, pid, NULL));
    for (guint i = 0; i < process_waits->awaited->len; i++) {
        const phl_job_info *info = snapshot_find(graph->daemon->outcomes,
                                                 g_array_index(process_waits->awaited, phl_id, i));
        if (!info || info->state != PHL_PENDING)
            return false;
        wait_for(graph, number, VIA_PROCESS, info);
    }
    return true;
}

static void expand(struct graph *graph, guint number)
{
    struct node before = *node_at(graph, number);
    guint first_edge = graph->edges->len;
    bool waits = true;
    if (before.kind == OUTCOME)
        waits = expand_outcome(graph, number, before.info);
    else if (before.kind == QUEUE)
        wait_for_each(graph, number, VIA_VALUE, lookup_get(graph->daemon->holders, before.key));
    else if (before.kind == PROCESS)
        waits = expand_process(graph, number, before.key);
    else
        wait_for_jobs_of(graph, number, before.key);

    struct node *node = node_at(graph, number);
    node->first_edge = first_edge;
    node->edge_count = graph->edges->len - first_edge;
    node->needs = !waits ? 0 : node->needs_any ? MIN(node->edge_count, 1) : node->edge_count;
}

/* Propagates which nodes can go on. Afterwards, a node whose `needs` is not 0 is stuck. */
static void mark_runnable(struct graph *graph)
{
    g_autoptr(GArray) runnable = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < graph->nodes->len; i++)
        if (node_at(graph, i)->needs == 0)
            g_array_append_val(runnable, i);
    for (guint i = 0; i < runnable->len; i++) {
        guint waiter = node_at(graph, g_array_index(runnable, guint, i))->first_waiter;
        for (; waiter != NONE; waiter = edge_at(graph, waiter)->next_waiter) {
            guint from = edge_at(graph, waiter)->from;
            if (node_at(graph, from)->needs > 0 && --node_at(graph, from)->needs == 0)
                g_array_append_val(runnable, from);
        }
    }
}

/* Appends the links from one outcome's node to another's, along `reached_by`. */
static void trace_back(const struct graph *graph, guint first, guint last_edge, GArray *links)
{
    guint start = links->len;
    for (guint number = last_edge; number != NONE;) {
        const struct edge *edge = edge_at(graph, number);
        const struct node *from = node_at(graph, edge->from);
        struct link link = {edge->via, from->kind == QUEUE ? from->key : 0,
                            node_at(graph, edge->to)->info};
        if (link.info)
            g_array_append_val(links, link);
        number = edge->from == first ? NONE : from->reached_by;
    }
    struct link *added = &g_array_index(links, struct link, start);
    for (guint low = 0, high = links->len - start; low + 1 < high; low++) {
        struct link link = added[low];
        added[low] = added[--high];
        added[high] = link;
    }
}

static guint stuck_edge(const struct graph *graph, guint number)
{
    guint edge = node_at(graph, number)->first_edge;
    while (node_at(graph, edge_at(graph, edge)->to)->needs == 0)
        edge++;
    return edge;
}

static void find_cycle(struct graph *graph, explanation *found)
{
    guint edge = stuck_edge(graph, 0);
    guint entry;
    while ((entry = edge_at(graph, edge)->to) != 0 && node_at(graph, entry)->reached_by == NONE) {
        node_at(graph, entry)->reached_by = edge;
        edge = stuck_edge(graph, entry);
    }
    /* The cycle is printed from an outcome on, so skip the queues and processes at its start. */
    while (!node_at(graph, entry)->info) {
        edge = stuck_edge(graph, entry);
        entry = edge_at(graph, edge)->to;
    }
    if (entry != 0)
        trace_back(graph, 0, node_at(graph, entry)->reached_by, found->chain);
    guint number = entry;
    do {
        edge = stuck_edge(graph, number);
        number = edge_at(graph, edge)->to;
        node_at(graph, number)->reached_by = edge;
    } while (number != entry);
    trace_back(graph, entry, edge, found->cycle);
}

/* Ranks a root for being shown. The less likely it is to end by itself, the more it explains. */
static int weight_of(const phl_job_info *root)
{
    if (is_held_by_pause(root))
        return 5;
    if (is_controlled_by_process(root) || root->kind == PHL_KIND_WATCH)
        return 4;
    if (root->kind != PHL_KIND_JOB || root->long_step)
        return root->phase == PHL_ENDED ? 0 : 3;
    return root->phase == PHL_ENDED ? 0 : root->phase == PHL_READY ? 1 : 2;
}

static void find_roots(struct graph *graph, explanation *found)
{
    g_autoptr(GArray) reached = g_array_new(FALSE, FALSE, sizeof(guint));
    const struct node *heaviest = NULL;
    g_array_append_vals(reached, &(guint){0}, 1);
    for (guint i = 0; i < reached->len; i++) {
        const struct node *node = node_at(graph, g_array_index(reached, guint, i));
        if (node->info && (node->edge_count == 0 || is_controlled_by_process(node->info))) {
            if (i > 0 && weight_of(node->info) > 0)
                g_ptr_array_add(found->roots, (void *)node->info);
            if (!heaviest || weight_of(node->info) > weight_of(heaviest->info))
                heaviest = node;
            continue;
        }
        for (guint edge = node->first_edge; edge < node->first_edge + node->edge_count; edge++) {
            guint to = edge_at(graph, edge)->to;
            if (to != 0 && node_at(graph, to)->reached_by == NONE) {
                node_at(graph, to)->reached_by = edge;
                g_array_append_val(reached, to);
            }
        }
    }
    if (heaviest)
        trace_back(graph, 0, heaviest->reached_by, found->chain);
}

explanation *waits_explain(const daemon_state *daemon, const phl_job_info *subject)
{
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(struct node));
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct edge));
    struct graph graph = {daemon, nodes, edges, {0}};
    for (enum node_kind kind = 0; kind < KINDS; kind++)
        graph.numbers[kind] = lookup_new(NULL);
    node_for(&graph, OUTCOME, subject->id, subject);
    for (guint number = 0; number < nodes->len; number++)
        expand(&graph, number);
    mark_runnable(&graph);

    explanation *found = explanation_new(subject);
    if (node_at(&graph, 0)->needs > 0)
        find_cycle(&graph, found);
    else
        find_roots(&graph, found);
    for (enum node_kind kind = 0; kind < KINDS; kind++)
        g_hash_table_unref(graph.numbers[kind]);
    return found;
}
