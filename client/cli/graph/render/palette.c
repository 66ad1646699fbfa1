#include "client/cli/graph/render/palette.h"

#include "client/cli/info/names.h"
#include "client/cli/output/text.h"

#include <stdio.h>
#include <string.h>

static const struct node_colour state_colours[COLOURS_MAX] = {
    {.fill = "#eef1f6", .line = "#8593a8", .meaning = "waiting"},
    {.fill = "#fdf0b8", .line = "#b8960c", .meaning = "ready"},
    {.fill = "#b9dcfb", .line = "#2572b8", .meaning = "running"},
    {.fill = "#e2d2f7", .line = "#8050c0", .meaning = "stopping"},
    {.fill = "#cfeed6", .line = "#3d9455", .meaning = "done"},
    {.fill = "#fbc4c0", .line = "#c4332a", .meaning = "error"},
    {.fill = "#e6d9c8", .line = "#94754c", .meaning = "canceled"},
};

static const struct node_colour time_colours[COLOURS_MAX] = {
    {.fill = "#f4885a", .line = "#a83a10"},
    {.fill = "#fab06e", .line = "#b9661a"},
    {.fill = "#fdd597", .line = "#b98a2e"},
    {.fill = "#feeec4", .line = "#b49d5c"},
    {.fill = "#fffcee", .line = "#b0a884"},
    {.fill = "#ffffff", .line = "#8593a8", .meaning = "not run"},
    {.fill = "#e4e7ec", .line = "#8593a8", .meaning = "not timed"},
};

/* The longest time divided by one of these is where that colour begins. */
static const uint64_t divisors[] = {2, 5, 20, 100};

enum {
    TIME_BRIEF = G_N_ELEMENTS(divisors),
    TIME_NOT_RUN,
    TIME_NOT_TIMED,
};

const char *palette_status(const phl_job_info *info)
{
    if (is_held(info))
        return "held";
    bool over = info->state != PHL_PENDING && info->phase != PHL_STOPPING;
    return over ? name_of_state(info->state) : name_of_phase(info->phase);
}

int palette_choose_time(const struct palette *palette, bool timed, uint64_t time)
{
    if (!time)
        return timed ? TIME_NOT_RUN : TIME_NOT_TIMED;
    int index = 0;
    while (index < TIME_BRIEF && time < palette->longest / divisors[index])
        index++;
    return index;
}

int palette_choose(const struct palette *palette, const fold *folded, const struct node *node)
{
    if (palette->scheme == SCHEME_STATE) {
        const phl_job_info *info = fold_first(folded, node)->info;
        const char *status = is_held(info) ? "running" : palette_status(info);
        int index = COLOURS_MAX - 1;
        while (index > 0 && strcmp(state_colours[index].meaning, status) != 0)
            index--;
        return index;
    }
    return palette_choose_time(palette, node->timed, node->longest);
}

void palette_init(struct palette *palette, enum scheme scheme, const fold *folded)
{
    *palette = (struct palette){.scheme = scheme};
    memcpy(palette->colours, scheme == SCHEME_TIME ? time_colours : state_colours,
           sizeof palette->colours);
    for (uint32_t i = 0; i < folded->nodes->len; i++)
        palette->longest = MAX(palette->longest, fold_node(folded, i)->longest);
    for (uint32_t i = 0; i < folded->nodes->len; i++)
        palette->colours[palette_choose(palette, folded, fold_node(folded, i))].used = true;

    for (int i = 0; scheme == SCHEME_TIME && i <= TIME_BRIEF; i++) {
        g_autofree char *bound = text_duration(palette->longest / divisors[MIN(i, TIME_BRIEF - 1)]);
        snprintf(palette->colours[i].meaning, sizeof palette->colours[i].meaning, "%s %s",
                 i < TIME_BRIEF ? "from" : "under", bound);
    }
}
