#include "client/lib/state/callback_queue.h"

#include "proto/standard_fds.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static int watch(int epoll, int fd)
{
    struct epoll_event readable = {.events = EPOLLIN};
    return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &readable);
}

int callback_queue_descriptor(struct callback_queue *queue, int socket)
{
    if (queue->epoll >= 0)
        return queue->epoll;
    unsigned filled = standard_fds_fill(O_CLOEXEC);
    int signal = fd_lift(eventfd(queue->count > 0, EFD_CLOEXEC | EFD_NONBLOCK));
    int epoll = signal < 0 ? -1 : fd_lift(epoll_create1(EPOLL_CLOEXEC));
    standard_fds_unfill(filled);
    if (epoll >= 0 && watch(epoll, signal) == 0 && watch(epoll, socket) == 0) {
        queue->signal = signal;
        queue->epoll = epoll;
        return epoll;
    }
    int code = error_from_errno();
    if (epoll >= 0)
        close(epoll);
    if (signal >= 0)
        close(signal);
    return FAIL_ERRNO(code, "cannot make the connection's descriptor");
}

void callback_queue_signal(struct callback_queue *queue)
{
    if (queue->count > 0 && queue->signal >= 0)
        (void)eventfd_write(queue->signal, 1);
}

size_t callback_queue_add(struct callback_queue *queue, struct handle *handle)
{
    struct callback *newest = handle->callbacks;
    if (!newest)
        return 0;
    size_t before = queue->count;
    bool was_empty = before == 0;
    struct callback **end = was_empty ? &queue->first : &queue->last->next;
    while (handle->callbacks) {
        struct callback *callback = handle->callbacks;
        handle->callbacks = callback->next;
        callback->next = *end;
        *end = callback;
        queue->count++;
    }
    queue->last = newest;
    if (was_empty)
        callback_queue_signal(queue);
    return queue->count - before;
}

struct callback *callback_queue_take(struct callback_queue *queue)
{
    struct callback *callback = queue->first;
    if (!callback)
        return NULL;
    queue->first = callback->next;
    eventfd_t signals;
    if (--queue->count == 0 && queue->signal >= 0)
        (void)eventfd_read(queue->signal, &signals);
    return callback;
}

void callbacks_free(struct callback *first)
{
    while (first) {
        struct callback *next = first->next;
        free(first);
        first = next;
    }
}
