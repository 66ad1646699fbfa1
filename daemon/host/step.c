#include "daemon/host/step.h"

#include "daemon/host/turn.h"

#include <stdlib.h>
#include <string.h>

struct scrap {
    struct scrap *next;
    char text[];
};

void step_await_turn(struct step *step)
{
    turn_await(&step->lane->turn, &(struct turn_wait){.side = SIDE_HOST, .brief = true});
    tenant_meets_daemon();
}

static void publish(struct step *step)
{
    tenant_meets_daemon();
    /* Release: the worker that sees the calls also sees what the kernel wrote to its values. */
    atomic_store_explicit(&step->lane->calls_end, step->calls_end, memory_order_release);
}

const struct answer *step_answer(struct step *step)
{
    publish(step);
    turn_pass(&step->lane->turn, SIDE_WORKER);
    step_await_turn(step);
    step->calls_end = 0;
    return &step->lane->answer;
}

static void *append(struct step *step, struct lane_call call)
{
    struct lane_call *place = (struct lane_call *)(step->lane->calls + step->calls_end);
    *place = call;
    step->calls_end += (uint32_t)(sizeof call + lane_padded(call.size));
    return place + 1;
}

void *step_post(struct step *step, enum call_kind kind, uint64_t first, uint64_t second,
                size_t size)
{
    /* There is always room left for a pause. */
    if (step->calls_end + 2 * sizeof(struct lane_call) + lane_padded(size) > LANE_BYTES) {
        append(step, (struct lane_call){.kind = CALL_PAUSE});
        step_answer(step);
    }
    return append(step, (struct lane_call){kind, (uint32_t)size, first, second});
}

void step_begin(struct step *step, struct order *order)
{
    step->order = order;
    step->has_spare_views = false;
    step->progress.count = 0;
    step->progress.is_news = false;
}

void step_end(struct step *step, phl_step verdict, uint64_t guest, uint64_t nanoseconds)
{
    for (struct scrap *next; step->scraps; step->scraps = next) {
        next = step->scraps->next;
        free(step->scraps);
    }
    if (step->progress.is_news)
        step_post(step, CALL_PROGRESS, step->progress.done, step->progress.total, 0);
    uint64_t length = nanoseconds < UINT32_MAX ? nanoseconds : UINT32_MAX;
    step_post(step, CALL_STEPPED, guest, (uint64_t)(uint32_t)verdict << 32 | length, 0);
    publish(step);
}

struct view *step_view_slot(struct step *step, size_t index)
{
    if (index < step->order->view_count)
        return &step->order->views[index];
    if (!step->has_spare_views)
        memset(step->spare_views, 0, sizeof step->spare_views);
    step->has_spare_views = true;
    return &step->spare_views[index % SPARE_VIEWS];
}

const char *step_keep_text(struct step *step, const char *text)
{
    size_t size = strlen(text) + 1;
    struct scrap *scrap = malloc(sizeof *scrap + size);
    if (!scrap)
        return NULL;
    scrap->next = step->scraps;
    step->scraps = scrap;
    return memcpy(scrap->text, text, size);
}
