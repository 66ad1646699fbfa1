#include "daemon/server/session/inheritance.h"

#include "daemon/base/clock.h"
#include "daemon/inspect/priority.h"
#include "daemon/remote/forward/window.h"
#include "daemon/workers/executors.h"

enum {
    DELAY_NS = 1000000, /* most waits are over by then */
    IDLE_FACTOR = 9,
};

static void schedule_pass(struct inheritance *inheritance)
{
    uint64_t now = now_ns();
    struct timeval delay = timeval_of(MAX(inheritance->not_before, now + DELAY_NS) - now);
    if (event_add(inheritance->timer, &delay) < 0)
        atomic_store(&inheritance->is_due, false);
}

static void propagate(struct workqueue_item *item)
{
    struct inheritance *inheritance = container_of(item, struct inheritance, item);
    struct priority_pass pass = {.uid = inheritance->uid, .pass_on = window_pass_on_priority};
    uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t noted = atomic_load(&inheritance->noted);
    priority_propagate(&pass);
    worker_report_completions();
    /* An executor may have been destroyed while its jobs were reordered. */
    worker_threads_hand_over_all(&inheritance->server->worker_threads);
    if (!pass.found_priorities)
        atomic_store(&inheritance->cleared, noted);
    inheritance->not_before = now_ns() + IDLE_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
}

static void has_propagated(struct workqueue_item *item)
{
    struct inheritance *inheritance = container_of(item, struct inheritance, item);
    inheritance->is_running = false;
    if (atomic_load(&inheritance->is_due))
        schedule_pass(inheritance);
}

/* Under the debug scheduler the order of steps must not depend on a timer. */
static void timer_fired(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct inheritance *inheritance = context;
    struct executor *executor = inheritance->server->remote.executor;
    if (inheritance->is_running || !executor || executor->steps_singly)
        return;
    if (!(what & EV_TIMEOUT)) {
        schedule_pass(inheritance);
        return;
    }
    inheritance->is_running = true;
    atomic_store(&inheritance->is_due, false);
    if (!inheritance->offload(inheritance)) {
        propagate(&inheritance->item);
        has_propagated(&inheritance->item);
    }
}

bool inheritance_init(struct inheritance *inheritance, struct server *server, uint32_t uid,
                      bool (*offload_pass)(struct inheritance *inheritance))
{
    *inheritance = (struct inheritance){
        .server = server,
        .uid = uid,
        .offload = offload_pass,
        .timer = event_new(server->loop, -1, 0, timer_fired, inheritance),
        .item = {.run = propagate, .done = has_propagated},
    };
    return inheritance->timer;
}

void inheritance_deinit(struct inheritance *inheritance)
{
    if (inheritance->timer)
        event_free(inheritance->timer);
}
