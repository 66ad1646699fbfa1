#include "client/lib/state/sleepers.h"

#include "proto/standard_fds.h"

#include <stddef.h>
#include <sys/eventfd.h>

/* A new key is usually the lowest or the highest of its queue, so those cases are fast. */
static void enqueue(struct wait_queue *queue, struct sleeper *sleeper)
{
    if (TAILQ_EMPTY(queue))
        TAILQ_INIT(queue);
    if (TAILQ_EMPTY(queue) || sleeper->key < TAILQ_FIRST(queue)->key) {
        TAILQ_INSERT_HEAD(queue, sleeper, in_queue);
        return;
    }
    struct sleeper *before = TAILQ_LAST(queue, wait_queue);
    while (before->key > sleeper->key)
        before = TAILQ_PREV(before, wait_queue, in_queue);
    TAILQ_INSERT_AFTER(queue, before, sleeper, in_queue);
}

static void dequeue(struct sleepers *sleepers, struct sleeper *sleeper)
{
    TAILQ_REMOVE(sleeper->queue, sleeper, in_queue);
    TAILQ_REMOVE(&sleepers->all, sleeper, in_all);
    sleeper->queue = NULL;
}

void sleepers_add(struct sleepers *sleepers, struct sleeper *sleeper, struct wait_queue *queue,
                  uint64_t key)
{
    *sleeper = (struct sleeper){queue, key, .condition = PTHREAD_COND_INITIALIZER, .wake_fd = -1};
    enqueue(queue, sleeper);
    TAILQ_INSERT_TAIL(&sleepers->all, sleeper, in_all);
    if (!sleepers->reader)
        sleepers->reader = sleeper;
}

int sleeper_open_wake_fd(struct sleeper *sleeper)
{
    if (sleeper->wake_fd >= 0)
        return 0;
    unsigned filled = standard_fds_fill(O_CLOEXEC);
    sleeper->wake_fd = fd_lift(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    standard_fds_unfill(filled);
    return sleeper->wake_fd < 0 ? -errno : 0;
}

/* Ends the sleep of a thread that does not poll the socket. */
static void notify(struct sleeper *sleeper)
{
    if (sleeper->wake_fd >= 0)
        (void)eventfd_write(sleeper->wake_fd, 1);
    else
        pthread_cond_signal(&sleeper->condition);
}

void sleepers_remove(struct sleepers *sleepers, struct sleeper *sleeper)
{
    if (sleeper->queue)
        dequeue(sleepers, sleeper);
    pthread_cond_destroy(&sleeper->condition);
    if (sleeper->wake_fd >= 0)
        close(sleeper->wake_fd);
    if (sleepers->reader != sleeper)
        return;
    sleepers->reader = TAILQ_FIRST(&sleepers->all);
    if (sleepers->reader)
        notify(sleepers->reader);
}

static void wake(struct sleepers *sleepers, struct sleeper *sleeper)
{
    dequeue(sleepers, sleeper);
    if (sleeper != sleepers->reader || !sleepers->is_polling) {
        notify(sleeper);
    } else {
        sleepers->is_signaled = true;
        (void)eventfd_write(sleepers->wake_fd, 1);
    }
}

void sleepers_wake_key(struct sleepers *sleepers, struct wait_queue *queue, uint64_t key)
{
    struct sleeper *next = TAILQ_FIRST(queue);
    for (struct sleeper *sleeper; (sleeper = next) && sleeper->key <= key;) {
        next = TAILQ_NEXT(sleeper, in_queue);
        if (sleeper->key == key)
            wake(sleepers, sleeper);
    }
}

void sleepers_wake_first(struct sleepers *sleepers, struct wait_queue *queue)
{
    if (!TAILQ_EMPTY(queue))
        wake(sleepers, TAILQ_FIRST(queue));
}
