#include "daemon/io/event/loop_share.h"

#include "daemon/base/clock.h"

static bool any_waits(const struct loop_share *share)
{
    return !TAILQ_EMPTY(&share->fresh) || !TAILQ_EMPTY(&share->served);
}

/* Uses a timer, since that fires only after the loop has polled its descriptors. */
static void ask_for_round(struct loop_share *share)
{
    static const struct timeval now;
    if (!event_pending(share->round, EV_TIMEOUT, NULL) && event_add(share->round, &now) < 0)
        event_active(share->round, EV_TIMEOUT, 0);
}

static void join(struct loop_share *share, struct share_list *list, struct share_entry *entry)
{
    if (entry->list)
        return;
    entry->list = list;
    TAILQ_INSERT_TAIL(list, entry, link);
    if (entry->queued)
        entry->queued(entry);
    ask_for_round(share);
}

void loop_share_leave(struct share_entry *entry)
{
    if (entry->list)
        TAILQ_REMOVE(entry->list, entry, link);
    entry->list = NULL;
}

static void serve(struct loop_share *share, struct share_entry *entry)
{
    uint64_t began = now_ns();
    loop_share_leave(entry);
    if (entry->serve(entry,
                     began + (share->spent < LOOP_SLICE_NS ? LOOP_SLICE_NS - share->spent : 0)))
        join(share, &share->served, entry);
    share->spent += now_ns() - began;
}

static void serve_round(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct loop_share *share = context;
    bool is_due = !TAILQ_EMPTY(&share->served);
    share->spent = 0;
    while (share->spent < LOOP_SLICE_NS && !TAILQ_EMPTY(&share->fresh))
        serve(share, TAILQ_FIRST(&share->fresh));
    /* At least one of these is served, so that fresh entries cannot starve them. */
    for (; (is_due || share->spent < LOOP_SLICE_NS) && !TAILQ_EMPTY(&share->served); is_due = false)
        serve(share, TAILQ_FIRST(&share->served));
    if (any_waits(share))
        ask_for_round(share);
}

void loop_share_serve(struct loop_share *share, struct share_entry *entry)
{
    if (share->spent < LOOP_SLICE_NS && !any_waits(share))
        serve(share, entry);
    else
        loop_share_queue(share, entry);
}

void loop_share_queue(struct loop_share *share, struct share_entry *entry)
{
    join(share, &share->fresh, entry);
}

bool loop_share_init(struct loop_share *share, struct event_base *loop)
{
    *share = (struct loop_share){.round = event_new(loop, -1, 0, serve_round, share)};
    TAILQ_INIT(&share->fresh);
    TAILQ_INIT(&share->served);
    return share->round;
}

void loop_share_deinit(struct loop_share *share)
{
    if (share->round)
        event_free(share->round);
}
