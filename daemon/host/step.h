/* A host thread's end of its lane, during one step. */
#pragma once

#include "daemon/host/tenant.h"

#include <stdbool.h>

enum {
    SPARE_VIEWS = 16
};

struct step {
    struct lane *lane;
    uint32_t worker;
    uint32_t calls_end; /* the lane's, with those that the worker may not look at yet */

    struct order *order; /* the step keeps its views, counts and flag up to date */
    bool has_spare_views;
    struct view spare_views[SPARE_VIEWS]; /* for buffers that the order has none for */
    struct {
        uint64_t done, total, told_at;
        unsigned count;
        bool is_news;
    } progress;
    struct scrap *scraps;
};

void step_await_turn(struct step *step);
void step_begin(struct step *step, struct order *order);
void step_end(struct step *step, phl_step verdict, uint64_t guest, uint64_t nanoseconds);

/* Appends a call, and returns the room for its bytes. They fit an empty lane. */
void *step_post(struct step *step, enum call_kind kind, uint64_t first, uint64_t second,
                size_t size);

/* Has the worker serve the calls so far, and answer the last. The answer lasts until the next. */
const struct answer *step_answer(struct step *step);

static inline const struct answer *step_ask(struct step *step, enum call_kind kind, uint64_t first,
                                            uint64_t second)
{
    step_post(step, kind, first, second, 0);
    return step_answer(step);
}

/* Where the view of a buffer is, or would be if it were up to date. */
struct view *step_view_slot(struct step *step, size_t index);

/* A copy that lasts until the step ends, or NULL without memory. */
const char *step_keep_text(struct step *step, const char *text);
