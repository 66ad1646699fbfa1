/*
 * The threads that sleep on a connection. Its lock guards all of this.
 *
 * Each thread sleeps in the queue of its own reply, outcome or count of finished jobs, and only a
 * change to that wakes it. While any threads sleep, exactly one of them is the reader. It polls the
 * socket for all, and wakes only those whose event has come. The others each wait on a condition
 * variable of their own. When the reader's own wait ends, it hands the socket to one of them.
 *
 * No signal ends the wait on a condition variable. So a thread that can be interrupted polls an
 * eventfd of its own in its place.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* A sleeping thread. It lives on that thread's stack. */
struct sleeper {
    struct wait_queue *queue; /* NULL once it has been woken */
    uint64_t key;
    TAILQ_ENTRY(sleeper) in_queue, in_all;
    pthread_cond_t condition;
    int wake_fd; /* the eventfd that replaces `condition`, or -1 */
};

/* Sleepers, sorted by their keys. All zeros is an empty queue. */
TAILQ_HEAD(wait_queue, sleeper);

struct sleepers {
    struct wait_queue all;  /* that have not been woken, in no order */
    struct sleeper *reader; /* or NULL */
    int wake_fd;            /* an eventfd that ends the reader's poll */
    bool is_polling, is_signaled;
};

/* A thread adds itself before it sleeps, and removes itself afterwards, woken or not. */
void sleepers_add(struct sleepers *sleepers, struct sleeper *sleeper, struct wait_queue *queue,
                  uint64_t key);
void sleepers_remove(struct sleepers *sleepers, struct sleeper *sleeper);

/*
 * Gives a sleeper an eventfd, unless it has one. That becomes readable when the sleeper is woken or
 * made the reader, and sleepers_remove() closes it. Returns 0 or a negative errno.
 */
int sleeper_open_wake_fd(struct sleeper *sleeper);

/* Wakes every thread of the queue that has this key. */
void sleepers_wake_key(struct sleepers *sleepers, struct wait_queue *queue, uint64_t key);

/* These wake the first thread of a queue, or all. The queue may be empty, or `sleepers->all`. */
void sleepers_wake_first(struct sleepers *sleepers, struct wait_queue *queue);

static inline void sleepers_wake_all(struct sleepers *sleepers, struct wait_queue *queue)
{
    while (!TAILQ_EMPTY(queue))
        sleepers_wake_first(sleepers, queue);
}
