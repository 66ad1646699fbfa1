/*
 * Calls that hang for as long as a file system does, such as close(). Each gets a thread of its
 * own, so that it holds up nothing else. Whoever starts them bounds their number.
 */
#pragma once

#include <event2/event.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

struct helper_thread {
    void (*run)(
        struct helper_thread *aside); /* on the thread; it may use nothing but its own object */
    void (*done)(struct helper_thread *aside); /* then on the event loop, which may free it */
    struct event *ended;
    pthread_t thread;
    LIST_ENTRY(helper_thread) link;
};

/* From any thread. Without memory or a thread it returns false, and calls neither function. */
bool helper_thread_start(struct helper_thread *aside, struct event_base *loop);

/* For a daemon that stops: waits a moment for them all, and leaves those that hang behind. */
void helper_threads_end(void);
