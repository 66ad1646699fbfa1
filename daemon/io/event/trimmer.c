/* A trim runs in slices, between which the event loop serves clients. */
#include "daemon/io/event/trimmer.h"

#include "daemon/runtime/slab/slab.h"

static const struct timeval period = {.tv_sec = 1};
static const struct timeval poll_period = {.tv_usec = 20000};
static const struct timeval at_once = {0};

static void tick_after(struct trimmer *trimmer, const struct timeval *delay)
{
    if (event_add(trimmer->tick, delay) < 0)
        trimmer->is_ticking = false;
}

static void start_ticking(struct trimmer *trimmer)
{
    if (trimmer->is_ticking || atomic_exchange(&trimmer->is_ticking, true))
        return;
    tick_after(trimmer, &period);
    if (trimmer->poll_tick)
        event_add(trimmer->poll_tick, &poll_period);
}

static void poll_due(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct trimmer *trimmer = context;
    trimmer->poll(trimmer);
    if (trimmer->is_ticking)
        event_add(trimmer->poll_tick, &poll_period);
}

static void tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct trimmer *trimmer = context;
    enum slab_trim next = slab_trim();
    if (next == SLAB_TRIM_NOW) {
        tick_after(trimmer, &at_once);
    } else if (next == SLAB_TRIM_LATER || trimmer->is_requested) {
        trimmer->is_requested = false;
        tick_after(trimmer, &period);
        trimmer->release_heap(trimmer, false);
    } else {
        trimmer->is_ticking = false;
        if (trimmer->is_requested)
            start_ticking(trimmer);
        trimmer->release_heap(trimmer, true);
    }
}

bool trimmer_init(struct trimmer *trimmer, struct event_base *loop, trimmer_release *release_heap)
{
    *trimmer = (struct trimmer){.release_heap = release_heap,
                                .tick = event_new(loop, -1, 0, tick, trimmer)};
    return trimmer->tick;
}

bool trimmer_add_poll(struct trimmer *trimmer, void (*poll)(struct trimmer *trimmer))
{
    trimmer->poll = poll;
    trimmer->poll_tick = event_new(event_get_base(trimmer->tick), -1, 0, poll_due, trimmer);
    return trimmer->poll_tick;
}

void trimmer_deinit(struct trimmer *trimmer)
{
    if (trimmer->poll_tick)
        event_free(trimmer->poll_tick);
    if (trimmer->tick)
        event_free(trimmer->tick);
}

void trimmer_schedule(struct trimmer *trimmer)
{
    if (!trimmer->is_requested)
        trimmer->is_requested = true;
    start_ticking(trimmer);
}
