#include "daemon/io/timers.h"

#include "daemon/core/clock.h"

#include <errno.h>
#include <stdlib.h>

struct running_timer {
    struct timer timer;
    struct waiter waiter;
    struct event *event;
    struct event *stopped; /* apart, since expiring forgets that an event was made active */
};

static void outcome_stopped(struct work *work)
{
    event_active(container_of(work, struct running_timer, waiter.work)->stopped, EV_READ, 0);
}

static void timer_free(struct running_timer *running)
{
    event_free(running->event);
    if (running->stopped)
        event_free(running->stopped);
    outcome_unref(running->timer.outcome);
    free(running);
}

static int arm(struct running_timer *running)
{
    struct timeval delay = timeval_of(running->timer.nanoseconds);
    return event_add(running->event, &delay);
}

static void timer_fired(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct running_timer *running = context;
    struct timer *timer = &running->timer;
    if (what & EV_READ)
        timer_free(running);
    else if ((timer->nanoseconds = timer->expired(timer)) > 0)
        arm(running); /* into the room that it has just left */
}

int timer_start(struct event_base *loop, const struct timer *model)
{
    struct running_timer *running = malloc(sizeof *running);
    struct event *event = running ? event_new(loop, -1, 0, timer_fired, running) : NULL;
    if (!event) {
        free(running);
        return -ENOMEM;
    }
    *running = (struct running_timer){
        .timer = *model,
        .waiter = {.work.run = outcome_stopped, .until_stopped = true},
        .event = event,
        .stopped = event_new(loop, -1, 0, timer_fired, running),
    };
    outcome_ref(model->outcome);
    if (!running->stopped || arm(running) < 0) {
        timer_free(running);
        return -ENOMEM;
    }
    if (!outcome_subscribe(model->outcome, &running->waiter))
        outcome_stopped(&running->waiter.work);
    return 0;
}
