/* The vertices of a large graph that a reader looks for, and that folding should leave alone. */
#pragma once

#include "client/cli/graph/model/paths.h"

/* Why a vertex is of interest. The last two are on all vertices that have that origin's error. */
enum {
    HIGHLIGHT_JOB = 1 << 0,           /* it is the focus, or one of the slowest */
    HIGHLIGHT_PATH = 1 << 1,          /* it is on the critical path */
    HIGHLIGHT_PATH_SAMPLE = 1 << 2,   /* and is its first, its last or one of its slowest */
    HIGHLIGHT_ORIGIN = 1 << 3,        /* there are few enough origins to draw them all */
    HIGHLIGHT_ORIGIN_SAMPLE = 1 << 4, /* the origin is one of the first with different messages */
};

typedef struct highlights {
    uint8_t *reasons;  /* for each vertex */
    uint32_t *segment; /* numbers the runs of the path between its samples, from 1; 0 off it */
    uint32_t origins;  /* of errors; how many have HIGHLIGHT_ORIGIN */
} highlights;

/* The samples are few enough for a picture with `max_nodes`. */
highlights *highlights_new(const model *graph, const paths *found, uint32_t max_nodes);
void highlights_free(highlights *chosen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(highlights, highlights_free)

/* Strings are compared by address, since a snapshot keeps each once. Either may be NULL. */
static inline bool same_origin(const phl_error *a, const phl_error *b)
{
    return a && b ? a->origin == b->origin && a->message == b->message : a == b;
}
