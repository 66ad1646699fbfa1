/*
 * The threads that sleep on a connection. Its lock guards all of this.
 *
 * Each sleeps in the queue of what it waits for, and only a change to that wakes it. While any
 * sleep, exactly one of them is the reader, which polls the socket for all. The others each wait on
 * a condition variable of their own. A reader that leaves hands its role to one of them.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* It lives on its thread's stack. */
struct sleeper {
    struct wait_queue *queue; /* NULL once it has been woken */
    uint64_t key;
    TAILQ_ENTRY(sleeper) in_queue, in_all;
    pthread_cond_t condition;
};

/* In the order of their ranks. All zeros is an empty one. */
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

void sleepers_wake_key(struct sleepers *sleepers, struct wait_queue *queue, uint64_t key);

/* Both also take `sleepers->all`, and a queue that is empty. */
void sleepers_wake_first(struct sleepers *sleepers, struct wait_queue *queue);

static inline void sleepers_wake_all(struct sleepers *sleepers, struct wait_queue *queue)
{
    while (!TAILQ_EMPTY(queue))
        sleepers_wake_first(sleepers, queue);
}
