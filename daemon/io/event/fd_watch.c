/*
 * One mutex guards all watches, and nobody is called back under it. A watch's watchers are in the
 * order of their serials. Only the event loop frees a watch, once it has none.
 */
#include "daemon/io/event/fd_watch.h"

#include "daemon/base/worklist.h"
#include "daemon/io/event/alarm.h"

#include <phalanstery/io.h>

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>

struct fd_watch {
    struct fd_watch **home; /* its entry in the fd_watches, or NULL if it never began to watch */
    struct event *event;
    struct alarm alarm;
    TAILQ_HEAD(, fd_watcher) watchers;
    uint64_t last_serial;

    /* Only the event loop uses these. */
    uint64_t due_serial; /* of the last watcher that was there when the events came */
    uint32_t events;     /* the events that came */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static uint32_t events_now(int fd, short wanted)
{
    struct pollfd file = {
        fd, (short)((wanted & EV_READ ? POLLIN : 0) | (wanted & EV_WRITE ? POLLOUT : 0)), 0};
    (void)poll(&file, 1, 0);
    /* An error counts as all events. */
    int found = file.revents & ~file.events ? file.events : file.revents;
    return (found & POLLIN ? PHL_READABLE : 0) | (found & POLLOUT ? PHL_WRITABLE : 0);
}

/* Polls again, because a watcher may have been added since the event loop polled. */
static void became_ready(evutil_socket_t fd, short what, void *context)
{
    struct fd_watch *watch = context;
    pthread_mutex_lock(&mutex);
    uint64_t serial = watch->last_serial;
    pthread_mutex_unlock(&mutex);
    uint32_t events = events_now(fd, event_get_events(watch->event));
    if (!events && event_add(watch->event, NULL) == 0)
        return;
    watch->due_serial = serial;
    watch->events = events ? events : (what & EV_READ ? PHL_READABLE : PHL_WRITABLE);
    alarm_advance(&watch->alarm, 0);
}

static void free_if_unused(struct fd_watch *watch)
{
    if (!TAILQ_EMPTY(&watch->watchers))
        return;
    if (watch->home)
        *watch->home = NULL;
    event_free(watch->event);
    alarm_deinit(&watch->alarm);
    free(watch);
}

static void tell_first(struct alarm *alarm, bool is_interrupted)
{
    (void)is_interrupted;
    struct fd_watch *watch = container_of(alarm, struct fd_watch, alarm);
    pthread_mutex_lock(&mutex);
    struct fd_watcher *first = TAILQ_FIRST(&watch->watchers);
    bool is_due = first && first->serial <= watch->due_serial;
    free_if_unused(watch);
    pthread_mutex_unlock(&mutex);
    if (!is_due)
        return;
    uint32_t events = watch->events;
    alarm_advance(alarm, 0);
    fd_watcher_remove(first);
    first->ready(first, events);
}

static struct fd_watch *watch_new(struct fd_watch_spec spec)
{
    int what =
        (spec.events & PHL_READABLE ? EV_READ : 0) | (spec.events & PHL_WRITABLE ? EV_WRITE : 0);
    struct fd_watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return NULL;
    TAILQ_INIT(&watch->watchers);
    watch->event = event_new(spec.loop, spec.fd, (short)what, became_ready, watch);
    if (watch->event && alarm_init(&watch->alarm, spec.loop, spec.uid, tell_first, ALARM_NEVER))
        return watch;
    if (watch->event)
        event_free(watch->event);
    free(watch);
    return NULL;
}

bool fd_watcher_add(struct fd_watcher *watcher, struct fd_watches *watches,
                    struct fd_watch_spec spec)
{
    struct fd_watch **home = &watches->by_events[spec.events - 1];
    pthread_mutex_lock(&mutex);
    struct fd_watch *watch = *home ? *home : watch_new(spec);
    bool is_watching = watch && event_add(watch->event, NULL) == 0;
    if (is_watching) {
        watch->home = home;
        *home = watcher->watch = watch;
        watcher->serial = ++watch->last_serial;
        TAILQ_INSERT_TAIL(&watch->watchers, watcher, link);
    } else if (watch) {
        alarm_advance(&watch->alarm, 0); /* so that the event loop frees it if it is new */
    }
    pthread_mutex_unlock(&mutex);
    return is_watching;
}

void fd_watcher_remove(struct fd_watcher *watcher)
{
    pthread_mutex_lock(&mutex);
    struct fd_watch *watch = watcher->watch;
    watcher->watch = NULL;
    if (watch) {
        TAILQ_REMOVE(&watch->watchers, watcher, link);
        free_if_unused(watch);
    }
    pthread_mutex_unlock(&mutex);
}
