/*
 * Waiting for a descriptor to be ready. All who wait for the same events share one of libevent's,
 * and then hear of them one by one, as their user's alarms ring.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Of one descriptor, by the events that they are for. All zeros is none. */
struct fd_watches {
    struct fd_watch *by_events[3];
};

struct fd_watcher {
    /* On the event loop, once, with PHL_READABLE, PHL_WRITABLE or both. It has been removed. */
    void (*ready)(struct fd_watcher *watcher, uint32_t events);
    struct fd_watch *watch; /* or NULL */
    uint64_t serial;
    TAILQ_ENTRY(fd_watcher) link;
};

struct fd_watch_spec {
    struct event_base *loop;
    uint32_t uid;
    int fd;
    uint32_t events;
};

/* From any thread. False without memory. */
bool fd_watcher_add(struct fd_watcher *watcher, struct fd_watches *watches,
                    struct fd_watch_spec spec);

/* On the event loop. Accepts one that is not watching. */
void fd_watcher_remove(struct fd_watcher *watcher);
