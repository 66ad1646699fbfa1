/*
 * The event loop takes a wait down, exactly once. It does so when the wait's own event has settled
 * it, or else when the wait's alarm is interrupted. That is done by a cancel from any thread, and
 * by the thread that finishes the wait for a large user. The loop holds no reference to the
 * outcome, so that a wait which nobody wants is canceled.
 */
#include "daemon/io/event/wait.h"

#include "daemon/base/offload.h"
#include "daemon/io/event/alarm.h"

#include <phalanstery/inspect.h>
#include <phalanstery/io.h>

#include <stdio.h>

struct wait {
    struct future future;
    struct io *io;
    struct waitable *waitable; /* NULL for a timer */
    struct alarm alarm;
    struct fd_watcher watcher;
    atomic_int uses; /* one each for the event loop, all references together, and `finishing` */
    uint32_t events; /* the events that have come, for `finishing` */
    struct work finishing;
    char description[48];
};

static struct wait *wait_of(struct outcome *outcome)
{
    return container_of(outcome, struct wait, future.outcome);
}

static void drop_use(struct wait *wait)
{
    if (atomic_fetch_sub(&wait->uses, 1) == 1)
        outcome_free(&wait->future.outcome);
}

static void take_down(struct wait *wait)
{
    if (wait->alarm.heap)
        alarm_deinit(&wait->alarm);
    if (wait->waitable) {
        fd_watcher_remove(&wait->watcher);
        wait->waitable->release(wait->waitable);
    }
    drop_use(wait);
}

static void finish(struct wait *wait, uint64_t events)
{
    if (outcome_finish(&wait->future.outcome, NULL, &events, wait->waitable ? sizeof events : 0))
        take_down(wait);
}

static void finish_offloaded(struct work *work)
{
    struct wait *wait = container_of(work, struct wait, finishing);
    uint64_t events = wait->events;
    if (outcome_finish(&wait->future.outcome, NULL, &events, events ? sizeof events : 0))
        alarm_interrupt(&wait->alarm);
    drop_use(wait);
}

static void fired(struct wait *wait, uint32_t events)
{
    struct io *io = wait->io;
    wait->events = events;
    if (offload_is_needed(wait->future.outcome.uid)) {
        atomic_fetch_add(&wait->uses, 1);
        wait->finishing.run = finish_offloaded;
        offload(wait->future.outcome.uid, &wait->finishing);
        return;
    }
    finish(wait, wait->events);
    io_let_run(io);
}

static void became_ready(struct fd_watcher *watcher, uint32_t events)
{
    fired(container_of(watcher, struct wait, watcher), events);
}

static void alarm_fired(struct alarm *alarm, bool is_interrupted)
{
    struct wait *wait = container_of(alarm, struct wait, alarm);
    if (is_interrupted) {
        take_down(wait);
        defer_run();
    } else {
        fired(wait, 0);
    }
}

static void interrupted(struct outcome *outcome)
{
    alarm_interrupt(&wait_of(outcome)->alarm);
}

static void unreferenced(struct outcome *outcome)
{
    outcome_cancel(outcome, "nobody waits for it any more");
    drop_use(wait_of(outcome));
}

static struct wait *wait_new(struct io *io, const struct outcome_type *type,
                             struct future_spec from)
{
    struct wait *wait = future_alloc(sizeof *wait, type, from);
    if (wait) {
        wait->io = io;
        atomic_init(&wait->uses, 2);
    }
    return wait;
}

static struct outcome *discard(struct wait *wait)
{
    take_down(wait);
    future_free(&wait->future.outcome);
    return NULL;
}

/* This comes before the wait is launched, so that a cancel always finds its alarm. */
static bool set_alarm(struct wait *wait, uint64_t delay)
{
    return alarm_init(&wait->alarm, wait->io->loop, wait->future.outcome.uid, alarm_fired, delay);
}

struct outcome *wait_for_time(struct io *io, uint64_t nanoseconds, struct future_spec from)
{
    static const struct outcome_type type = {
        PHL_KIND_TIMER, "timer", interrupted, .unreferenced = unreferenced, .free = future_free,
    };
    struct wait *wait = wait_new(io, &type, from);
    if (!wait)
        return NULL;
    return set_alarm(wait, nanoseconds) ? future_launch(&wait->future) : discard(wait);
}

struct outcome *wait_for_fd(struct waitable *waitable, struct fd_wait_spec spec,
                            struct future_spec from)
{
    static const struct outcome_type type = {
        PHL_KIND_READINESS,           "readiness",         interrupted,
        .unreferenced = unreferenced, .free = future_free,
    };
    static const char *const states[] = {"", "readable", "writable", "readable or writable"};
    struct wait *wait = wait_new(spec.io, &type, from);
    if (!wait) {
        waitable->release(waitable);
        return NULL;
    }
    wait->waitable = waitable;
    (void)snprintf(wait->description, sizeof wait->description, "%s to be %s", spec.noun,
                   states[spec.events]);
    if (spec.is_always_ready) {
        finish(wait, spec.events);
        return future_launch(&wait->future);
    }
    if (!set_alarm(wait, ALARM_NEVER))
        return discard(wait);
    wait->watcher.ready = became_ready;
    struct fd_watch_spec watch = {spec.io->loop, spec.uid, spec.fd, spec.events};
    bool is_watching = fd_watcher_add(&wait->watcher, &waitable->watches, watch);
    struct outcome *outcome = future_launch(&wait->future);
    if (is_watching)
        return outcome;
    outcome_unref(outcome); /* this makes the event loop take it down */
    return NULL;
}

const char *wait_describe(struct outcome *outcome)
{
    return wait_of(outcome)->description;
}
