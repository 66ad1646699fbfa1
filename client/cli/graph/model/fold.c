#include "client/cli/graph/model/fold.h"

#include "client/cli/graph/model/highlights.h"
#include "client/cli/info/lookup.h"
#include "client/cli/output/output.h"

#include <string.h>

/* Graphviz's time grows with the arrows, and with the layers of nodes that each one crosses. */
enum {
    ARROWS_PER_NODE = 3,
    CROSSINGS_PER_NODE = 12,
};

#define NO_LIMIT (UINT64_C(1) << 56)

/* What keeps two vertices apart, besides their kind, state and phase. */
enum {
    BY_ID = 1 << 0,
    BY_LABEL = 1 << 1,
    BY_KERNEL = 1 << 2,
    BY_DEPTH = 1 << 3, /* if the graph is shallow */
    BY_RANGE = 1 << 4, /* of depths */
};

struct level {
    const highlights *chosen;
    uint8_t reasons; /* those that count */
    uint32_t by;
    uint32_t band; /* how many depths count as one */
    uint64_t max_nodes;
    uint64_t budget; /* that, and more nodes for errors */
};

/* From fine to coarse. */
static const uint32_t groupings[] = {
    BY_KERNEL | BY_DEPTH | BY_RANGE | BY_LABEL,
    BY_KERNEL | BY_DEPTH | BY_RANGE,
    BY_KERNEL | BY_RANGE,
    BY_KERNEL,
    BY_RANGE,
    0,
};

enum {
    ALWAYS_KEPT = HIGHLIGHT_JOB | HIGHLIGHT_ORIGIN_SAMPLE,
};

/* What stays unfolded. Each is given up only if no grouping of the other vertices makes room. */
static const uint8_t selections[] = {
    ALWAYS_KEPT | HIGHLIGHT_ORIGIN | HIGHLIGHT_PATH_SAMPLE | HIGHLIGHT_PATH,
    ALWAYS_KEPT | HIGHLIGHT_ORIGIN | HIGHLIGHT_PATH_SAMPLE,
    ALWAYS_KEPT | HIGHLIGHT_PATH_SAMPLE,
};

/* It has no padding. Strings are compared by address, since a snapshot keeps each once. */
struct key {
    const char *kernel;
    const char *label;
    const char *message;
    phl_id origin;
    uint32_t band;
    uint32_t segment;
    uint16_t kind;
    uint16_t state;
    uint16_t phase;
    uint8_t is_origin;
    uint8_t is_held;
};

static guint mix(uint64_t bits)
{
    return lookup_hash(&bits);
}

static guint hash_key(gconstpointer pointer)
{
    const struct key *key = pointer;
    return mix((uintptr_t)key->kernel * 31 + (uintptr_t)key->label * 961 + (uintptr_t)key->message +
               mix(key->origin) + ((uint64_t)key->segment << 40) + ((uint64_t)key->band << 12) +
               (uint64_t)(key->kind << 8 | key->state << 4) + key->phase);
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

/*
 * Returns how many depths are folded into one layer. Many layers of similar nodes say no more than
 * a few do, unless the critical path is drawn through them.
 */
static uint32_t band_for(const struct level *level, const paths *found, uint32_t max_nodes)
{
    uint32_t drawn = level->reasons & HIGHLIGHT_PATH ? found->critical->len : 0;
    if (level->by & BY_DEPTH && found->max_depth < MAX(MAX(16, max_nodes / 18), 2 * drawn))
        return 1;
    uint32_t ranges = level->by & BY_RANGE ? MAX(MAX(4, max_nodes / 75), drawn / 8) : 1;
    return found->max_depth / ranges + 1;
}

static bool has_own_origin(const struct level *level, uint32_t vertex)
{
    return level->chosen->reasons[vertex] & level->reasons &
           (HIGHLIGHT_ORIGIN | HIGHLIGHT_ORIGIN_SAMPLE);
}

static bool stays_alone(const fold *folded, const struct level *level, uint32_t vertex)
{
    return level->by & BY_ID ||
           level->chosen->reasons[vertex] & level->reasons &
               (HIGHLIGHT_JOB | HIGHLIGHT_PATH | HIGHLIGHT_PATH_SAMPLE) ||
           (folded->graph->vertices[vertex].origin && has_own_origin(level, vertex));
}

static struct key key_of(const fold *folded, const struct level *level, uint32_t index)
{
    const struct vertex *vertex = &folded->graph->vertices[index];
    const phl_job_info *info = vertex->info;
    const phl_error *error = has_own_origin(level, index) ? info->error : NULL;
    return (struct key){
        .kernel = level->by & BY_KERNEL ? info->kernel : NULL,
        .label = level->by & BY_LABEL ? info->label : NULL,
        .message = error ? error->message : NULL,
        .origin = error ? error->origin : 0,
        .band = vertex->depth / level->band,
        .segment = level->reasons & HIGHLIGHT_PATH_SAMPLE ? level->chosen->segment[index] : 0,
        .kind = (uint16_t)info->kind,
        .state = (uint16_t)info->state,
        .phase = (uint16_t)info->phase,
        .is_origin = vertex->origin,
        .is_held = is_held(info),
    };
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
    node->longest = MAX(node->longest, vertex->time);
    node->critical_time += vertex->critical_time;
    node->run_time += vertex->timing.run_time;
    node->steps += vertex->timing.steps;
    node->critical |= vertex->critical;
    if (node->kernel != vertex->info->kernel)
        node->kernel = NULL;
    if (node->label != vertex->info->label)
        node->label = NULL;
    node->mixed_origins |= !same_origin(fold_first(folded, node)->info->error, vertex->info->error);
    folded->node_of[vertex_index] = index;
}

/* This and make_arrows() return false as soon as they are past the budget. */
static bool make_nodes(fold *folded, const struct level *level)
{
    uint64_t without_error = 0;
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
    g_array_set_size(folded->nodes, 0);
    for (uint32_t i = 0; i < folded->graph->count; i++) {
        gpointer number = GUINT_TO_POINTER(folded->nodes->len);
        bool alone = stays_alone(folded, level, i);
        struct key key = key_of(folded, level, i);
        gpointer known;
        if (!alone && g_hash_table_lookup_extended(numbers, &key, NULL, &known))
            number = known;
        else if (!alone)
            g_hash_table_insert(numbers, g_memdup2(&key, sizeof key), number);
        without_error += GPOINTER_TO_UINT(number) == folded->nodes->len && key.state != PHL_ERROR;
        add_member(folded, GPOINTER_TO_UINT(number), i);
        if (folded->nodes->len > level->budget || without_error > level->max_nodes)
            return false;
    }
    return true;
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

/* About which layer of the picture each depth is in. A node is at its first member's depth. */
static uint32_t *find_layers(const fold *folded)
{
    uint32_t *layers = g_new0(uint32_t, folded->paths->max_depth + 1);
    for (uint32_t i = 0; i < folded->nodes->len; i++)
        layers[fold_first(folded, fold_node(folded, i))->depth] = 1;
    for (uint32_t depth = 0; depth < folded->paths->max_depth; depth++)
        layers[depth + 1] += layers[depth];
    return layers;
}

static uint32_t layers_crossed(const fold *folded, const uint32_t *layers,
                               const struct arrow *arrow)
{
    uint32_t from = layers[fold_first(folded, fold_node(folded, arrow->from))->depth];
    uint32_t to = layers[fold_first(folded, fold_node(folded, arrow->to))->depth];
    return MAX(from, to) - MIN(from, to);
}

static bool make_arrows(fold *folded, const uint32_t *layers, uint64_t budget)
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
            crossings += layers_crossed(folded, layers, arrow);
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

static bool attempt(fold *folded, const struct level *level)
{
    if (!make_nodes(folded, level))
        return false;
    uint32_t *layers = find_layers(folded);
    bool fits = make_arrows(folded, layers, level->budget);
    g_free(layers);
    folded->rule = describe(folded, level);
    return fits;
}

/*
 * Returns how many nodes may be drawn. Each origin beyond a sixth of `max_nodes` adds three: one
 * for itself and two for its dependents.
 */
static uint64_t budget_for(const struct level *level, uint32_t max_nodes)
{
    uint32_t origins = level->reasons & HIGHLIGHT_ORIGIN ? level->chosen->origins : 0;
    return max_nodes + 3 * (uint64_t)(origins - MIN(origins, max_nodes / 6 + 1));
}

static void fold_to_fit(fold *folded, uint32_t max_nodes)
{
    g_autoptr(highlights) chosen = highlights_new(folded->graph, folded->paths, max_nodes);
    uint64_t limit = max_nodes ? max_nodes : NO_LIMIT;
    struct level level = {chosen, .by = BY_ID, .band = 1, .max_nodes = limit, .budget = limit};
    if (attempt(folded, &level))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(selections); i++) {
        level.reasons = selections[i];
        level.budget = budget_for(&level, max_nodes);
        if (level.reasons & HIGHLIGHT_PATH && folded->paths->critical->len > level.budget)
            continue;
        for (size_t j = 0; j < G_N_ELEMENTS(groupings); j++) {
            level.by = groupings[j];
            level.band = band_for(&level, folded->paths, max_nodes);
            if (attempt(folded, &level))
                return;
        }
    }
    attempt(folded, &(struct level){chosen, ALWAYS_KEPT, .band = UINT32_MAX, .max_nodes = NO_LIMIT,
                                    .budget = NO_LIMIT});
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
    fold_to_fit(folded, max_nodes);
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
