/*
 * A wait is taken down on the event loop, once, by whatever settled it: its own event, or a cancel
 * from any thread, which makes `canceled` active. So does the thread that finishes it for a large
 * user. The loop holds no reference meanwhile.
 */
#include "daemon/io/wait.h"

#include "daemon/core/clock.h"
#include "daemon/core/offload.h"

#include <phalanstery/inspect.h>
#include <phalanstery/io.h>

#include <stdio.h>

struct wait {
    struct token token;
    struct io *io;
    struct file *file; /* or NULL; it stays open until its event has gone */
    struct event *event, *canceled;
    atomic_int keepers; /* the event loop, all references together, and `finishing` */
    uint32_t events;    /* that have come, for that */
    struct work finishing;
    char words[48];
};

static struct wait *wait_of(struct outcome *outcome)
{
    return container_of(outcome, struct wait, token.outcome);
}

static void stop_keeping(struct wait *wait)
{
    if (atomic_fetch_sub(&wait->keepers, 1) == 1)
        outcome_free(&wait->token.outcome);
}

static void take_down(struct wait *wait)
{
    if (wait->event)
        event_free(wait->event);
    if (wait->canceled)
        event_free(wait->canceled);
    if (wait->file)
        atomic_fetch_sub(&wait->file->waits, 1);
    file_unref(wait->file);
    stop_keeping(wait);
}

static void finish(struct wait *wait, uint64_t events)
{
    if (outcome_finish(&wait->token.outcome, NULL, &events, wait->file ? sizeof events : 0))
        take_down(wait);
}

static void finish_offloaded(struct work *work)
{
    struct wait *wait = container_of(work, struct wait, finishing);
    uint64_t events = wait->events;
    if (outcome_finish(&wait->token.outcome, NULL, &events, events ? sizeof events : 0))
        event_active(wait->canceled, EV_READ, 0);
    stop_keeping(wait);
}

static void fired(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct wait *wait = context;
    struct io *io = wait->io;
    wait->events = (what & EV_READ ? PHL_READABLE : 0) | (what & EV_WRITE ? PHL_WRITABLE : 0);
    if (offload_is_needed(wait->token.outcome.uid)) {
        atomic_fetch_add(&wait->keepers, 1);
        wait->finishing.run = finish_offloaded;
        offload(wait->token.outcome.uid, &wait->finishing);
        return;
    }
    finish(wait, wait->events);
    io_let_run(io);
}

static void canceled(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    take_down(context);
    defer_run();
}

static void interrupted(struct outcome *outcome)
{
    event_active(wait_of(outcome)->canceled, EV_READ, 0);
}

static void forsaken(struct outcome *outcome)
{
    outcome_cancel(outcome, "nobody waits for it any more");
    stop_keeping(wait_of(outcome));
}

static struct wait *wait_new(struct io *io, const struct outcome_type *type, struct provenance from)
{
    struct wait *wait = token_alloc(sizeof *wait, type, from);
    if (wait) {
        wait->io = io;
        atomic_init(&wait->keepers, 2);
    }
    return wait;
}

/* It is launched last, so that nothing can cancel it before its events are there. */
static struct outcome *launch(struct wait *wait, int fd, short what, const struct timeval *delay)
{
    wait->event = event_new(wait->io->loop, fd, what, fired, wait);
    wait->canceled = event_new(wait->io->loop, -1, 0, canceled, wait);
    if (wait->event && wait->canceled && event_add(wait->event, delay) == 0)
        return token_launch(&wait->token);
    take_down(wait);
    token_free(&wait->token.outcome);
    return NULL;
}

struct outcome *wait_for_time(struct io *io, uint64_t nanoseconds, struct provenance from)
{
    static const struct outcome_type type = {
        PHL_KIND_TIMER, "timer", interrupted, NULL, forsaken, token_free, NULL,
    };
    struct timeval delay = timeval_of(nanoseconds);
    struct wait *wait = wait_new(io, &type, from);
    return wait ? launch(wait, -1, 0, &delay) : NULL;
}

struct outcome *wait_for_file(struct file *file, uint32_t events, struct provenance from)
{
    static const struct outcome_type type = {
        PHL_KIND_READINESS, "readiness", interrupted, NULL, forsaken, token_free, NULL,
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
        return token_launch(&wait->token);
    }
    int what = (events & PHL_READABLE ? EV_READ : 0) | (events & PHL_WRITABLE ? EV_WRITE : 0);
    return launch(wait, file->fd, (short)what, NULL);
}

const char *wait_words(struct outcome *outcome)
{
    return wait_of(outcome)->words;
}
