#include "daemon/io/event/timers.h"

#include "daemon/io/event/alarm.h"

#include <stdlib.h>

struct running_timer {
    struct timer timer;
    struct waiter waiter;
    struct alarm alarm; /* interrupted when the outcome has stopped */
};

static void outcome_stopped(struct work *work)
{
    alarm_interrupt(&container_of(work, struct running_timer, waiter.work)->alarm);
}

static void alarm_fired(struct alarm *alarm, bool is_interrupted)
{
    struct running_timer *running = container_of(alarm, struct running_timer, alarm);
    struct timer *timer = &running->timer;
    if (is_interrupted) {
        alarm_deinit(alarm);
        outcome_unref(timer->outcome);
        free(running);
    } else if ((timer->nanoseconds = timer->expired(timer)) > 0) {
        alarm_advance(alarm, timer->nanoseconds);
    }
}

bool timer_start(struct event_base *loop, const struct timer *model)
{
    struct running_timer *running = malloc(sizeof *running);
    if (!running)
        return false;
    *running = (struct running_timer){
        .timer = *model,
        .waiter = {.work.run = outcome_stopped, .until_stopped = true},
    };
    struct outcome *outcome = outcome_ref(model->outcome);
    if (!alarm_init(&running->alarm, loop, outcome->uid, alarm_fired, model->nanoseconds)) {
        outcome_unref(outcome);
        free(running);
        return false;
    }
    if (!outcome_subscribe(outcome, &running->waiter))
        outcome_stopped(&running->waiter.work);
    return true;
}
