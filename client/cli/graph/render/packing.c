#include "client/cli/graph/render/packing.h"

#include <stdlib.h>

/* About how many nodes a screen holds, in layers and in each layer. */
enum {
    LAYERS_ACROSS = 8,
    BREADTH_ACROSS = 12,
    LAYERS_DOWN = 9,
    BREADTH_DOWN = 8,
};

struct spot {
    uint32_t piece;
    uint32_t depth;
    uint32_t node;
};

/* Nodes that arrows connect. */
struct piece {
    uint32_t head;
    uint32_t tail;
    uint32_t layers;
    uint32_t breadth;
};

static uint32_t piece_of(uint32_t *leaders, uint32_t node)
{
    while (leaders[node] != node)
        node = leaders[node] = leaders[leaders[node]];
    return node;
}

static int compare_spots(const void *left, const void *right)
{
    const struct spot *a = left, *b = right;
    if (a->piece != b->piece)
        return a->piece < b->piece ? -1 : 1;
    return (a->depth > b->depth) - (a->depth < b->depth);
}

static struct spot *sort_into_pieces(const fold *folded)
{
    uint32_t count = folded->nodes->len;
    uint32_t *leaders = g_new0(uint32_t, count + 1);
    for (uint32_t i = 0; i < count; i++)
        leaders[i] = i;
    for (uint32_t i = 0; i < folded->arrows->len; i++) {
        const struct arrow *arrow = g_ptr_array_index(folded->arrows, i);
        uint32_t a = piece_of(leaders, arrow->from), b = piece_of(leaders, arrow->to);
        leaders[MAX(a, b)] = MIN(a, b);
    }
    struct spot *spots = g_new0(struct spot, count + 1);
    for (uint32_t i = 0; i < count; i++)
        spots[i] =
            (struct spot){piece_of(leaders, i), fold_first(folded, fold_node(folded, i))->depth, i};
    g_free(leaders);
    qsort(spots, count, sizeof *spots, compare_spots);
    return spots;
}

static GArray *find_pieces(const fold *folded)
{
    struct spot *spots = sort_into_pieces(folded);
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
    for (uint32_t i = 0, layer_start = 0; i < folded->nodes->len; i++) {
        bool fresh = i == 0 || spots[i].piece != spots[i - 1].piece;
        if (fresh)
            g_array_append_vals(pieces, &(struct piece){.head = spots[i].node}, 1);
        struct piece *piece = &g_array_index(pieces, struct piece, pieces->len - 1);
        if (fresh || spots[i].depth != spots[i - 1].depth) {
            piece->layers++;
            layer_start = i;
        }
        piece->tail = spots[i].node;
        piece->breadth = MAX(piece->breadth, i - layer_start + 1);
    }
    g_free(spots);
    return pieces;
}

static uint64_t shelf_length(const GArray *pieces)
{
    uint64_t area = 0, length = 1;
    for (guint i = 0; i < pieces->len; i++) {
        const struct piece *piece = &g_array_index(pieces, struct piece, i);
        area += (uint64_t)piece->layers * piece->breadth;
        length = MAX(length, piece->layers);
    }
    while (length * length * BREADTH_ACROSS < area * LAYERS_ACROSS)
        length++;
    return length;
}

struct shelves shelves_plan(const fold *folded)
{
    g_autoptr(GArray) pieces = find_pieces(folded);
    GArray *ties = g_array_new(FALSE, FALSE, sizeof(struct tie));
    uint64_t length = shelf_length(pieces), used = 0, below = 0, breadth = 0;
    for (guint i = 0; i < pieces->len; i++) {
        const struct piece *piece = &g_array_index(pieces, struct piece, i);
        if (i > 0 && used + piece->layers <= length) {
            g_array_append_vals(ties, &(struct tie){piece[-1].tail, piece->head}, 1);
        } else {
            used = 0;
            below = breadth;
        }
        used += piece->layers;
        breadth = MAX(breadth, below + piece->breadth);
    }

    /* How many screens it takes each way. */
    double across = MAX((double)length / LAYERS_ACROSS, (double)breadth / BREADTH_ACROSS);
    double down = MAX((double)length / LAYERS_DOWN, (double)breadth / BREADTH_DOWN);
    return (struct shelves){ties, across > 1 && down < across};
}
