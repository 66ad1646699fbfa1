#include "daemon/server/inheritance.h"

#include "daemon/base/clock.h"
#include "daemon/inspect/priority.h"
#include "daemon/remote/window.h"
#include "daemon/server/offloading.h"
#include "daemon/workers/executors.h"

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
    struct account *account = container_of(item, struct account, inheritance.item);
    struct inheritance *inheritance = &account->inheritance;
    struct priority_pass pass = {.uid = account->user.uid, .pass_on = window_pass_on_priority};
    uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t noted = atomic_load(&inheritance->noted);
    priority_propagate(&pass);
    worker_report_completions();
    worker_threads_hand_over_all(
        &account->server->worker_threads); /* an executor may have gone while it was reordered */
    if (!pass.found_priorities)
        atomic_store(&inheritance->cleared, noted);
    inheritance->not_before = now_ns() + REST_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
}

static void has_propagated(struct workqueue_item *item)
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
    struct account *account = context;
    struct inheritance *inheritance = &account->inheritance;
    struct executor *executor = account->server->remote.executor;
    if (inheritance->is_running || !executor || executor->steps_singly)
        return;
    if (!(what & EV_TIMEOUT)) {
        wait_for_turn(inheritance);
        return;
    }
    inheritance->is_running = true;
    atomic_store(&inheritance->is_due, false);
    if (offloader && any_user_is_large(account->server)) {
        workqueue_add(&account->thread, &inheritance->item);
    } else {
        spread(&inheritance->item);
        has_propagated(&inheritance->item);
    }
}

bool inheritance_init(struct account *account, struct event_base *loop)
{
    account->inheritance = (struct inheritance){.timer = event_new(loop, -1, 0, woke, account),
                                                .item = {.run = spread, .done = has_propagated}};
    return account->inheritance.timer;
}

void inheritance_deinit(struct account *account)
{
    if (account->inheritance.timer)
        event_free(account->inheritance.timer);
}
