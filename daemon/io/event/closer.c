#include "daemon/io/event/closer.h"

#include "daemon/base/worklist.h"
#include "daemon/io/event/helper_thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    FULL = 256, /* more descriptors than one message can carry */
    PEEK_SIZE = 16 << 10,
};

struct fd_batch {
    struct helper_thread helper;
    struct closer *closer;
    size_t count;
    atomic_size_t taken; /* how many the thread has begun to close */
    int fds[];
};

static size_t count_of(const struct fd_batch *batch)
{
    return batch ? batch->count - atomic_load(&batch->taken) : 0;
}

static void close_all(struct helper_thread *helper)
{
    struct fd_batch *batch = container_of(helper, struct fd_batch, helper);
    while (count_of(batch) > 0)
        close(batch->fds[atomic_fetch_add(&batch->taken, 1)]);
}

static void close_next_batch(struct closer *closer);

static void closed(struct helper_thread *helper)
{
    struct closer *closer = container_of(helper, struct fd_batch, helper)->closer;
    free(closer->closing);
    closer->closing = NULL;
    close_next_batch(closer);
}

/* Starts on the waiting batch. Without a thread or memory it closes here, and risks the wait. */
static void close_next_batch(struct closer *closer)
{
    struct fd_batch *batch = closer->waiting;
    if (closer->closing || !batch)
        return;
    closer->waiting = NULL;
    batch->closer = closer;
    batch->helper = (struct helper_thread){.run = close_all, .done = closed};
    if (helper_thread_start(&batch->helper, closer->loop)) {
        closer->closing = batch;
    } else {
        close_all(&batch->helper);
        free(batch);
    }
}

void closer_put(struct closer *closer, int fd)
{
    size_t count = count_of(closer->waiting);
    struct fd_batch *batch = realloc(closer->waiting, sizeof *batch + (count + 1) * sizeof fd);
    if (!batch) {
        close(fd);
        return;
    }
    batch->fds[count] = fd;
    batch->count = count + 1;
    atomic_init(&batch->taken, 0);
    closer->waiting = batch;
    close_next_batch(closer);
}

/*
 * Whether any unread bytes carry descriptors. It drops the bytes before those, and only peeks at
 * the rest, since reading them would close their descriptors.
 */
static bool holds_descriptors(int socket)
{
    char bytes[PEEK_SIZE];
    for (;;) {
        struct msghdr message = {.msg_iov = &(struct iovec){bytes, sizeof bytes}, .msg_iovlen = 1};
        ssize_t got = recvmsg(socket, &message, MSG_PEEK | MSG_DONTWAIT);
        if (got <= 0)
            return false;
        if ((message.msg_flags & MSG_CTRUNC) || recv(socket, bytes, (size_t)got, MSG_DONTWAIT) <= 0)
            return true;
    }
}

void closer_put_socket(struct closer *closer, int socket)
{
    shutdown(socket, SHUT_RDWR);
    if (holds_descriptors(socket))
        closer_put(closer, socket);
    else
        close(socket);
}

bool closer_is_full(const struct closer *closer)
{
    return count_of(closer->closing) + count_of(closer->waiting) >= FULL;
}

void closer_deinit(struct closer *closer)
{
    free(closer->waiting);
}
