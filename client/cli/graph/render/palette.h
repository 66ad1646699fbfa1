/* The colours of nodes, and what they mean. */
#pragma once

#include "client/cli/graph/model/fold.h"

enum scheme {
    SCHEME_STATE,
    SCHEME_TIME,
};

enum {
    COLOURS_MAX = 7,
};

struct node_colour {
    const char *fill; /* light enough for black text */
    const char *line;
    char meaning[32];
    bool used;
};

struct palette {
    enum scheme scheme;
    struct node_colour colours[COLOURS_MAX];
    uint64_t longest; /* time of a job */
};

void palette_init(struct palette *palette, enum scheme scheme, const fold *folded);

/* Returns the node's index into `colours`. A folded node has the time of its slowest member. */
int palette_choose(const struct palette *palette, const fold *folded, const struct node *node);

/* Returns the index into `colours` for a time, in the scheme SCHEME_TIME. */
int palette_choose_time(const struct palette *palette, bool timed, uint64_t time);

/*
 * Returns the outcome's phase while it is under way, and then its state. A buffer may also be
 * "held".
 */
const char *palette_status(const phl_job_info *info);
