/*
 * Waits for a descriptor to be ready. All watchers of the same events share one event of libevent.
 * They are told one by one through an alarm, so that many of them cannot hold up the event loop.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* The watches of one descriptor, by the events that they are for. All zeros means none. */
struct fd_watches {
    struct fd_watch *by_events[3];
};

struct fd_watcher {
    /*
     * Called once, on the event loop, with PHL_READABLE, PHL_WRITABLE or both. The watcher has been
     * removed by then.
     */
    void (*ready)(struct fd_watcher *watcher, uint32_t events);
    struct fd_watch *watch; /* NULL unless it is watching */
    uint64_t serial;
    TAILQ_ENTRY(fd_watcher) link;
};

struct fd_watch_spec {
    struct event_base *loop;
    uint32_t uid;
    int fd;
    uint32_t events;
};

/* From any thread. Returns false without memory. */
bool fd_watcher_add(struct fd_watcher *watcher, struct fd_watches *watches,
                    struct fd_watch_spec spec);

/* Only on the event loop. Accepts a watcher that is not watching. */
void fd_watcher_remove(struct fd_watcher *watcher);
