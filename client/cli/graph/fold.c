#include "client/cli/graph/fold.h"

#include "client/cli/output.h"

#include <string.h>

/* Graphviz's time grows with the arrows, and with the layers of nodes that each one crosses. */
enum {
    ARROWS_PER_NODE = 3,
    CROSSINGS_PER_NODE = 12,
};

/* What keeps two vertices apart, besides their kind, state and phase. */
enum {
    BY_ID = 1 << 0,
    BY_LABEL = 1 << 1,
    BY_KERNEL = 1 << 2,
    BY_INTEREST = 1 << 3, /* the focus and the first origins of errors stay alone */
    BY_DEPTH = 1 << 4,    /* if the graph is shallow */
    BY_RANGE = 1 << 5,    /* of depths */
};

struct level {
    uint32_t by;
    uint32_t band; /* how many depths count as one */
};

/* From fine to coarse. */
static const uint32_t attempts[] = {
    BY_ID,
    BY_INTEREST | BY_KERNEL | BY_DEPTH | BY_RANGE | BY_LABEL,
    BY_INTEREST | BY_KERNEL | BY_DEPTH | BY_RANGE,
    BY_INTEREST | BY_KERNEL | BY_RANGE,
    BY_INTEREST | BY_KERNEL,
    BY_INTEREST | BY_RANGE,
    BY_INTEREST,
    0,
};

/* It has no padding. Strings are compared by address, since a snapshot keeps each once. */
struct key {
    const char *kernel;
    const char *label;
    uint32_t band;
    uint8_t kind;
    uint8_t state;
    uint8_t phase;
    uint8_t origin;
};

static guint mix(uint64_t bits)
{
    return (guint)(bits * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static guint hash_key(gconstpointer pointer)
{
    const struct key *key = pointer;
    return mix((uintptr_t)key->kernel * 31 + (uintptr_t)key->label * 961 +
               ((uint64_t)key->band << 12) + (uint64_t)(key->kind << 8 | key->state << 4) +
               key->phase);
}

static gboolean equal_keys(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct key)) == 0;
}

static guint hash_arrow(gconstpointer pointer)
{
    const struct arrow *arrow = pointer;
    return mix((uint64_t)mix(arrow->from) + arrow->to);
}

static gboolean equal_arrows(gconstpointer left, gconstpointer right)
{
    const struct arrow *a = left, *b = right;
    return a->from == b->from && a->to == b->to;
}

static uint32_t band_of(const fold *folded, const struct level *level, uint32_t vertex)
{
    return folded->graph->vertices[vertex].depth / level->band;
}

/* Many layers of like nodes make a ribbon that says no more than a few do. */
static struct level level_of(uint32_t by, uint32_t max_depth, uint32_t max_nodes)
{
    if (by & BY_ID || (by & BY_DEPTH && max_depth < MAX(16, max_nodes / 18)))
        return (struct level){by, 1};
    return (struct level){by, max_depth / (by & BY_RANGE ? MAX(4, max_nodes / 75) : 1) + 1};
}

static struct key key_of(const fold *folded, const struct level *level, uint32_t index)
{
    const struct vertex *vertex = &folded->graph->vertices[index];
    const phl_job_info *info = vertex->info;
    return (struct key){
        .kernel = level->by & BY_KERNEL ? info->kernel : NULL,
        .label = level->by & BY_LABEL ? info->label : NULL,
        .band = band_of(folded, level, index),
        .kind = (uint8_t)info->kind,
        .state = (uint8_t)info->state,
        .phase = (uint8_t)info->phase,
        .origin = vertex->origin,
    };
}

/* A client that leaves cancels each of its jobs, and those are too many to be of interest. */
static bool is_of_interest(const struct vertex *vertex, uint32_t *errors_left,
                           uint32_t *cancels_left)
{
    uint32_t *left = vertex->info->state == PHL_ERROR ? errors_left : cancels_left;
    if (vertex->focus || !vertex->origin || !*left)
        return vertex->focus;
    --*left;
    return true;
}

static void add_member(fold *folded, uint32_t index, uint32_t vertex_index)
{
    const struct vertex *vertex = &folded->graph->vertices[vertex_index];
    if (index == folded->nodes->len) {
        struct node fresh = {.kernel = vertex->info->kernel, .label = vertex->info->label};
        g_array_append_val(folded->nodes, fresh);
    }
    struct node *node = &g_array_index(folded->nodes, struct node, index);
    if (node->count < SAMPLE_MAX)
        node->sample[node->count] = vertex_index;
    node->count++;
    node->timed += vertex->timed;
    node->time += vertex->time;
    node->run_time += vertex->timing.run_time;
    node->steps += vertex->timing.steps;
    node->critical |= vertex->critical;
    if (node->kernel != vertex->info->kernel)
        node->kernel = NULL;
    if (node->label != vertex->info->label)
        node->label = NULL;
    folded->node_of[vertex_index] = index;
}

/* Both of these give up as soon as they are past the budget. */
static bool make_nodes(fold *folded, const struct level *level, uint64_t budget)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
    uint32_t errors_left = (uint32_t)MIN(budget / 6 + 1, 50), cancels_left = errors_left / 5;
    g_array_set_size(folded->nodes, 0);
    for (uint32_t i = 0; i < folded->graph->count && folded->nodes->len <= budget; i++) {
        gpointer number = GUINT_TO_POINTER(folded->nodes->len);
        bool alone = level->by & BY_ID ||
                     (level->by & BY_INTEREST &&
                      is_of_interest(&folded->graph->vertices[i], &errors_left, &cancels_left));
        struct key key = key_of(folded, level, i);
        gpointer known;
        if (!alone && g_hash_table_lookup_extended(numbers, &key, NULL, &known))
            number = known;
        else if (!alone)
            g_hash_table_insert(numbers, g_memdup2(&key, sizeof key), number);
        add_member(folded, GPOINTER_TO_UINT(number), i);
    }
    return folded->nodes->len <= budget;
}

static void add_edge(struct arrow *arrow, const struct edge *edge)
{
    arrow->count++;
    arrow->links |= edge->link;
    arrow->critical |= edge->critical;
    for (size_t i = 0; edge->value && i < VALUES_MAX && arrow->values[i] != edge->value; i++) {
        if (!arrow->values[i]) {
            arrow->values[i] = edge->value;
            break;
        }
    }
}

static uint32_t layers_crossed(const fold *folded, const struct level *level,
                               const struct edge *edge)
{
    uint32_t from = band_of(folded, level, edge->from), to = band_of(folded, level, edge->to);
    return MAX(from, to) - MIN(from, to);
}

static bool make_arrows(fold *folded, const struct level *level, uint64_t budget)
{
    g_autoptr(GHashTable) known = g_hash_table_new(hash_arrow, equal_arrows);
    g_ptr_array_set_size(folded->arrows, 0);
    uint64_t crossings = 0;
    for (uint32_t i = 0; i < folded->graph->edges->len; i++) {
        const struct edge *edge = model_edge(folded->graph, i);
        struct arrow ends = {.from = folded->node_of[edge->from], .to = folded->node_of[edge->to]};
        if (ends.from == ends.to)
            continue;
        struct arrow *arrow = g_hash_table_lookup(known, &ends);
        if (!arrow) {
            arrow = g_memdup2(&ends, sizeof ends);
            g_hash_table_add(known, arrow);
            g_ptr_array_add(folded->arrows, arrow);
            crossings += layers_crossed(folded, level, edge);
        }
        add_edge(arrow, edge);
        if (folded->arrows->len > budget * ARROWS_PER_NODE ||
            crossings > budget * CROSSINGS_PER_NODE)
            return false;
    }
    return true;
}

static const char *describe(const fold *folded, const struct level *level)
{
    bool by_kernel = level->by & BY_KERNEL;
    if (folded->nodes->len == folded->graph->count)
        return NULL;
    if (level->band > folded->paths->max_depth)
        return by_kernel ? "kernel and state" : "state";
    if (level->band == 1)
        return by_kernel ? "kernel, state and depth" : "state and depth";
    return by_kernel ? "kernel, state and range of depths" : "state and range of depths";
}

static void name_nodes(fold *folded)
{
    uint32_t folds = 0;
    for (uint32_t i = 0; i < folded->nodes->len; i++) {
        struct node *node = &g_array_index(folded->nodes, struct node, i);
        if (node->count == 1)
            snprintf(node->name, sizeof node->name, ID_FORMAT, fold_first(folded, node)->info->id);
        else
            snprintf(node->name, sizeof node->name, "fold-%" PRIu32, ++folds);
    }
}

fold *fold_new(const model *graph, const paths *found, uint32_t max_nodes)
{
    fold *folded = g_new(fold, 1);
    *folded = (fold){
        .graph = graph,
        .paths = found,
        .node_of = g_new0(uint32_t, graph->count + 1),
        .nodes = g_array_new(FALSE, FALSE, sizeof(struct node)),
        .arrows = g_ptr_array_new_with_free_func(g_free),
    };
    for (const uint32_t *by = attempts;; by++) {
        struct level level = level_of(*by, found->max_depth, max_nodes);
        uint64_t budget = max_nodes && *by ? max_nodes : UINT64_C(1) << 56;
        if (make_nodes(folded, &level, budget) && make_arrows(folded, &level, budget)) {
            folded->rule = describe(folded, &level);
            break;
        }
    }
    name_nodes(folded);
    return folded;
}

void fold_free(fold *folded)
{
    if (!folded)
        return;
    g_free(folded->node_of);
    g_array_unref(folded->nodes);
    g_ptr_array_unref(folded->arrows);
    g_free(folded);
}
