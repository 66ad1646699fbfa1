/*
 * An explanation is what `why` has found: a chain of outcomes from the one that the user asked
 * about, the subject, to the cause. It points into a daemon_state.
 */
#pragma once

#include "client/cli/why/daemon-state.h"

#include <stdbool.h>

/* How one link of a chain leads to the next. */
enum via {
    VIA_NOTHING,    /* it is the first */
    VIA_DEPENDENCY, /* one of its `after` list, or a child or promise that it awaits */
    VIA_MEMBER,
    VIA_VALUE,
    VIA_CHILD,
    VIA_PARENT,
    VIA_PUBLISH, /* from a watch */
    VIA_PROCESS, /* the process with this buffer or external sleeps on the next */
    VIA_FINISH,  /* the same, in phl_finish() */
    VIA_UNKNOWN, /* outcomes that are gone */
};

struct link {
    enum via via;
    uint64_t queue;           /* with VIA_VALUE */
    const phl_job_info *info; /* NULL for the origin of an error that is gone */
};

typedef struct explanation {
    GArray *chain;    /* of struct link, from the subject to a root, an origin or the cycle */
    GArray *cycle;    /* empty, or from the chain's last link round to it again */
    GPtrArray *roots; /* all that the subject waits for and that wait for no other outcome */
} explanation;

/* Makes an explanation whose chain has only the subject. */
explanation *explanation_new(const phl_job_info *subject);
void explanation_free(explanation *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(explanation, explanation_free)

static inline struct link link_at(const GArray *links, size_t index)
{
    return g_array_index(links, struct link, index);
}

static inline struct link link_last(const GArray *links)
{
    return link_at(links, links->len - 1);
}

/* Whether a process, and nothing in the daemon, decides when it lets others go on. */
static inline bool is_controlled_by_process(const phl_job_info *info)
{
    return info->kind == PHL_KIND_BUFFER ? info->state == PHL_DONE
                                         : info->kind == PHL_KIND_EXTERNAL && !info->state;
}

static inline bool is_held_by_pause(const phl_job_info *info)
{
    return info->blocker_count > 0 && info->blockers[info->blocker_count - 1]->by == PHL_BY_PAUSE;
}

/* Whether nothing but a cancel or a timeout can end the cycle. */
bool explanation_is_certain(const explanation *found, const daemon_state *daemon);

enum {
    LINKS_AT_EACH_END = 12, /* of a longer chain; those between are left out */
    ROOTS_SHOWN = 8,
};

/* Returns the index of the next link to print, which skips the middle of a long chain. */
static inline size_t link_after(const GArray *links, size_t index)
{
    bool skips = index + 1 == LINKS_AT_EACH_END && links->len > 2 * LINKS_AT_EACH_END + 1;
    return skips ? links->len - LINKS_AT_EACH_END : index + 1;
}
