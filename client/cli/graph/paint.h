/* The colours of nodes, and what they mean. */
#pragma once

#include "client/cli/graph/fold.h"

enum scheme {
    SCHEME_STATE,
    SCHEME_TIME,
};

enum {
    PAINTS_MAX = 7,
};

struct paint {
    const char *fill; /* light enough for black text */
    const char *line;
    char meaning[32];
    bool used;
};

struct palette {
    enum scheme scheme;
    struct paint paints[PAINTS_MAX];
    uint64_t longest; /* time of a node */
};

void palette_init(struct palette *palette, enum scheme scheme, const fold *folded);

/* An index into `paints`. */
int palette_choose(const struct palette *palette, const fold *folded, const struct node *node);

/* A buffer is done when it is granted, but then it is at work as a running job is. */
bool paint_is_held(const phl_job_info *info);

/* Its phase while it is under way, and then its state. */
const char *paint_status(const phl_job_info *info);
