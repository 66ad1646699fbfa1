/* A timer waits for its outcome too, and is freed on the loop once that is final, by any cause. */
#include "daemon/server/timers.h"

#include "daemon/sched/clock.h"

#include <errno.h>
#include <stdlib.h>

struct timer {
    struct waiter waiter;
    struct outcome *outcome;
    struct executor *executor;
    struct event *event;
    struct event *settled; /* apart, since expiring forgets that an event was made active */
    uint64_t nanoseconds;
};

static void outcome_settled(struct work *work)
{
    event_active(container_of(work, struct timer, waiter.work)->settled, EV_READ, 0);
}

static void timer_free(struct timer *timer)
{
    event_free(timer->event);
    if (timer->settled)
        event_free(timer->settled);
    outcome_unref(timer->outcome);
    free(timer);
}

static void timer_fired(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct timer *timer = context;
    if (what & EV_READ) {
        timer_free(timer);
        return;
    }
    struct fault *fault = outcome_error(timer->outcome, -ETIMEDOUT, "the job timed out after %g s",
                                        (double)timer->nanoseconds / NS_PER_SECOND);
    outcome_fail(timer->outcome, fault);
    fault_unref(fault);
    defer_run();
    if (timer->executor->let_run)
        timer->executor->let_run(timer->executor);
}

int timer_start(struct event_base *loop, struct executor *executor, struct outcome *outcome,
                uint64_t nanoseconds)
{
    struct timer *timer = malloc(sizeof *timer);
    struct event *event = timer ? event_new(loop, -1, 0, timer_fired, timer) : NULL;
    if (!event) {
        free(timer);
        return -ENOMEM;
    }
    *timer = (struct timer){
        .waiter.work.run = outcome_settled,
        .outcome = outcome_ref(outcome),
        .executor = executor,
        .event = event,
        .settled = event_new(loop, -1, 0, timer_fired, timer),
        .nanoseconds = nanoseconds,
    };
    uint64_t microseconds = (nanoseconds - 1) / 1000 + 1;
    struct timeval delay = {(time_t)(microseconds / 1000000), (long)(microseconds % 1000000)};
    if (!timer->settled || event_add(event, &delay) < 0) {
        timer_free(timer);
        return -ENOMEM;
    }
    if (!outcome_subscribe(outcome, &timer->waiter))
        outcome_settled(&timer->waiter.work);
    return 0;
}
