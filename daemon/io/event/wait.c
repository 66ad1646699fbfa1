/*
 * A wait is taken down on the event loop, once, by whatever settled it: its own event, or a cancel
 * from any thread, which interrupts its alarm. So does the thread that finishes it for a large
 * user. The loop holds no reference meanwhile.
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
    struct file *file; /* or NULL; it stays open until its event has gone */
    struct alarm alarm;
    struct fd_watcher watcher;
    atomic_int keepers; /* the event loop, all references together, and `finishing` */
    uint32_t events;    /* that have come, for that */
    struct work finishing;
    char words[48];
};

static struct wait *wait_of(struct outcome *outcome)
{
    return container_of(outcome, struct wait, future.outcome);
}

static void stop_keeping(struct wait *wait)
{
    if (atomic_fetch_sub(&wait->keepers, 1) == 1)
        outcome_free(&wait->future.outcome);
}

static void take_down(struct wait *wait)
{
    if (wait->alarm.heap)
        alarm_deinit(&wait->alarm);
    if (wait->file) {
        fd_watcher_remove(&wait->watcher);
        atomic_fetch_sub(&wait->file->waits, 1);
    }
    file_unref(wait->file);
    stop_keeping(wait);
}

static void finish(struct wait *wait, uint64_t events)
{
    if (outcome_finish(&wait->future.outcome, NULL, &events, wait->file ? sizeof events : 0))
        take_down(wait);
}

static void finish_offloaded(struct work *work)
{
    struct wait *wait = container_of(work, struct wait, finishing);
    uint64_t events = wait->events;
    if (outcome_finish(&wait->future.outcome, NULL, &events, events ? sizeof events : 0))
        alarm_interrupt(&wait->alarm);
    stop_keeping(wait);
}

static void fired(struct wait *wait, uint32_t events)
{
    struct io *io = wait->io;
    wait->events = events;
    if (offload_is_needed(wait->future.outcome.uid)) {
        atomic_fetch_add(&wait->keepers, 1);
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

static void rang(struct alarm *alarm, bool is_interrupted)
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
    stop_keeping(wait_of(outcome));
}

static struct wait *wait_new(struct io *io, const struct outcome_type *type, struct provenance from)
{
    struct wait *wait = future_alloc(sizeof *wait, type, from);
    if (wait) {
        wait->io = io;
        atomic_init(&wait->keepers, 2);
    }
    return wait;
}

static struct outcome *give_up(struct wait *wait)
{
    take_down(wait);
    future_free(&wait->future.outcome);
    return NULL;
}

/* A wait is launched only after this, so that nothing can cancel it before its alarm is there. */
static bool set_alarm(struct wait *wait, uint64_t delay)
{
    return alarm_init(&wait->alarm, wait->io->loop, wait->future.outcome.uid, rang, delay);
}

struct outcome *wait_for_time(struct io *io, uint64_t nanoseconds, struct provenance from)
{
    static const struct outcome_type type = {
        PHL_KIND_TIMER, "timer", interrupted, .unreferenced = unreferenced, .free = future_free,
    };
    struct wait *wait = wait_new(io, &type, from);
    if (!wait)
        return NULL;
    return set_alarm(wait, nanoseconds) ? future_launch(&wait->future) : give_up(wait);
}

struct outcome *wait_for_file(struct file *file, uint32_t events, struct provenance from)
{
    static const struct outcome_type type = {
        PHL_KIND_READINESS,           "readiness",         interrupted,
        .unreferenced = unreferenced, .free = future_free,
    };
    static const char *const states[] = {"", "readable", "writable", "readable or writable"};
    struct wait *wait = wait_new(file->io, &type, from);
    if (!wait)
        return NULL;
    wait->file = file_ref(file);
    atomic_fetch_add(&file->waits, 1);
    (void)snprintf(wait->words, sizeof wait->words, "%s to be %s", file->nature.noun,
                   states[events]);
    if (!file->nature.stream) {
        finish(wait, events);
        return future_launch(&wait->future);
    }
    if (!set_alarm(wait, ALARM_NEVER))
        return give_up(wait);
    wait->watcher.ready = became_ready;
    struct fd_watch_spec spec = {file->io->loop, file->uid, file->fd, events};
    bool is_watching = fd_watcher_add(&wait->watcher, &file->watches, spec);
    struct outcome *outcome = future_launch(&wait->future);
    if (is_watching)
        return outcome;
    outcome_unref(outcome); /* which has the event loop take it down */
    return NULL;
}

const char *wait_words(struct outcome *outcome)
{
    return wait_of(outcome)->words;
}
