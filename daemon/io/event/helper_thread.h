/*
 * Runs calls that can hang for as long as a file system does, such as close() and fstat(). Each
 * gets a thread of its own, so that it holds up nothing else. The caller bounds their number, for
 * example by the limit on a user's files.
 */
#pragma once

#include <event2/event.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

struct helper_thread {
    /* Called on the new thread. It may use nothing but its own object. */
    void (*run)(struct helper_thread *helper);
    /* Called afterwards on the event loop. It may free the object. */
    void (*done)(struct helper_thread *helper);

    struct event *ended;
    pthread_t thread;
    LIST_ENTRY(helper_thread) link;
};

/* From any thread. Returns false without memory or a thread, and then calls neither function. */
bool helper_thread_start(struct helper_thread *helper, struct event_base *loop);

/* For a daemon that stops. Waits a second for all helper threads, and detaches those that hang. */
void helper_threads_end(void);
