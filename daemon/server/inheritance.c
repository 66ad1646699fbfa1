#include "daemon/server/inheritance.h"

#include "daemon/core/clock.h"
#include "daemon/fence/window.h"
#include "daemon/inspect/urgency.h"
#include "daemon/server/offloading.h"

#include <errno.h>

enum {
    DELAY_NS = 1000000, /* most waits are over by then */
    REST_FACTOR = 9,
};

static void wait_for_turn(struct inheritance *inheritance)
{
    uint64_t now = now_ns();
    struct timeval delay = timeval_of(MAX(inheritance->not_before, now + DELAY_NS) - now);
    if (event_add(inheritance->timer, &delay) < 0)
        atomic_store(&inheritance->is_due, false);
}

static void spread(struct workqueue_item *item)
{
    struct user *user = container_of(item, struct user, inheritance.item);
    struct inheritance *inheritance = &user->inheritance;
    struct urgency_pass pass = {.uid = user->domain.uid, .pass_on = window_pass_on_priority};
    uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t noted = atomic_load(&inheritance->noted);
    urgency_spread(&pass);
    worker_pause();
    crew_hand_over_all(&user->server->crew); /* an executor may have gone while it was reordered */
    if (!pass.found_priorities)
        atomic_store(&inheritance->cleared, noted);
    inheritance->not_before = now_ns() + REST_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
}

static void has_spread(struct workqueue_item *item)
{
    struct inheritance *inheritance = container_of(item, struct inheritance, item);
    inheritance->is_running = false;
    if (atomic_load(&inheritance->is_due))
        wait_for_turn(inheritance);
}

/* Under the debug scheduler the order of steps must not depend on a timer. */
static void woke(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct user *user = context;
    struct inheritance *inheritance = &user->inheritance;
    struct executor *executor = user->server->fence.executor;
    if (inheritance->is_running || !executor || executor->steps_singly)
        return;
    if (!(what & EV_TIMEOUT)) {
        wait_for_turn(inheritance);
        return;
    }
    inheritance->is_running = true;
    atomic_store(&inheritance->is_due, false);
    if (offloader && any_user_is_large(user->server)) {
        workqueue_add(&user->thread, &inheritance->item);
    } else {
        spread(&inheritance->item);
        has_spread(&inheritance->item);
    }
}

int inheritance_init(struct user *user, struct event_base *loop)
{
    user->inheritance = (struct inheritance){.timer = event_new(loop, -1, 0, woke, user),
                                             .item = {.run = spread, .done = has_spread}};
    return user->inheritance.timer ? 0 : -ENOMEM;
}

void inheritance_deinit(struct user *user)
{
    if (user->inheritance.timer)
        event_free(user->inheritance.timer);
}
