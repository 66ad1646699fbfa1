#include "client/cli/graph/render/packing.h"

#include <stdlib.h>

/* About how many nodes a screen holds, in layers and in each layer. */
enum {
    LAYERS_ACROSS = 8,
    BREADTH_ACROSS = 12,
    LAYERS_DOWN = 9,
    BREADTH_DOWN = 8,
};

struct position {
    uint32_t component;
    uint32_t depth;
    uint32_t node;
};

/* Nodes that arrows connect. */
struct component {
    uint32_t head;
    uint32_t tail;
    uint32_t layers;
    uint32_t breadth;
};

static uint32_t component_of(uint32_t *leaders, uint32_t node)
{
    while (leaders[node] != node)
        node = leaders[node] = leaders[leaders[node]];
    return node;
}

static int compare_positions(const void *left, const void *right)
{
    const struct position *a = left, *b = right;
    if (a->component != b->component)
        return a->component < b->component ? -1 : 1;
    return (a->depth > b->depth) - (a->depth < b->depth);
}

static struct position *sort_into_components(const fold *folded)
{
    uint32_t count = folded->nodes->len;
    uint32_t *leaders = g_new0(uint32_t, count + 1);
    for (uint32_t i = 0; i < count; i++)
        leaders[i] = i;
    for (uint32_t i = 0; i < folded->arrows->len; i++) {
        const struct arrow *arrow = g_ptr_array_index(folded->arrows, i);
        uint32_t a = component_of(leaders, arrow->from), b = component_of(leaders, arrow->to);
        leaders[MAX(a, b)] = MIN(a, b);
    }
    struct position *positions = g_new0(struct position, count + 1);
    for (uint32_t i = 0; i < count; i++)
        positions[i] = (struct position){component_of(leaders, i),
                                         fold_first(folded, fold_node(folded, i))->depth, i};
    g_free(leaders);
    qsort(positions, count, sizeof *positions, compare_positions);
    return positions;
}

static GArray *find_components(const fold *folded)
{
    struct position *positions = sort_into_components(folded);
    GArray *components = g_array_new(FALSE, FALSE, sizeof(struct component));
    for (uint32_t i = 0, layer_start = 0; i < folded->nodes->len; i++) {
        bool fresh = i == 0 || positions[i].component != positions[i - 1].component;
        if (fresh)
            g_array_append_vals(components, &(struct component){.head = positions[i].node}, 1);
        struct component *component =
            &g_array_index(components, struct component, components->len - 1);
        if (fresh || positions[i].depth != positions[i - 1].depth) {
            component->layers++;
            layer_start = i;
        }
        component->tail = positions[i].node;
        component->breadth = MAX(component->breadth, i - layer_start + 1);
    }
    g_free(positions);
    return components;
}

static uint64_t row_length(const GArray *components)
{
    uint64_t area = 0, length = 1;
    for (guint i = 0; i < components->len; i++) {
        const struct component *component = &g_array_index(components, struct component, i);
        area += (uint64_t)component->layers * component->breadth;
        length = MAX(length, component->layers);
    }
    while (length * length * BREADTH_ACROSS < area * LAYERS_ACROSS)
        length++;
    return length;
}

struct packing packing_plan(const fold *folded)
{
    g_autoptr(GArray) components = find_components(folded);
    GArray *spacers = g_array_new(FALSE, FALSE, sizeof(struct spacer));
    uint64_t length = row_length(components), used = 0, below = 0, breadth = 0;
    for (guint i = 0; i < components->len; i++) {
        const struct component *component = &g_array_index(components, struct component, i);
        if (i > 0 && used + component->layers <= length) {
            g_array_append_vals(spacers, &(struct spacer){component[-1].tail, component->head}, 1);
        } else {
            used = 0;
            below = breadth;
        }
        used += component->layers;
        breadth = MAX(breadth, below + component->breadth);
    }

    /* How many screens it takes each way. */
    double across = MAX((double)length / LAYERS_ACROSS, (double)breadth / BREADTH_ACROSS);
    double down = MAX((double)length / LAYERS_DOWN, (double)breadth / BREADTH_DOWN);
    return (struct packing){spacers, across > 1 && down < across};
}
