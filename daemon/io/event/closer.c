#include "daemon/io/event/closer.h"

#include "daemon/base/worklist.h"
#include "daemon/io/event/helper_thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    FULL = 256, /* more than one message can bring */
    LOOK_SIZE = 16 << 10,
};

struct rubbish {
    struct helper_thread aside;
    struct closer *closer;
    size_t count;
    atomic_size_t taken; /* by the thread */
    int fds[];
};

static size_t count_of(const struct rubbish *rubbish)
{
    return rubbish ? rubbish->count - atomic_load(&rubbish->taken) : 0;
}

static void close_all(struct helper_thread *aside)
{
    struct rubbish *rubbish = container_of(aside, struct rubbish, aside);
    while (count_of(rubbish) > 0)
        close(rubbish->fds[atomic_fetch_add(&rubbish->taken, 1)]);
}

static void take_out(struct closer *closer);

static void closed(struct helper_thread *aside)
{
    struct closer *closer = container_of(aside, struct rubbish, aside)->closer;
    free(closer->closing);
    closer->closing = NULL;
    take_out(closer);
}

/* Without a thread or memory, the risk of a wait is better than a leak. */
static void take_out(struct closer *closer)
{
    struct rubbish *rubbish = closer->waiting;
    if (closer->closing || !rubbish)
        return;
    closer->waiting = NULL;
    rubbish->closer = closer;
    rubbish->aside = (struct helper_thread){.run = close_all, .done = closed};
    if (helper_thread_start(&rubbish->aside, closer->loop)) {
        closer->closing = rubbish;
    } else {
        close_all(&rubbish->aside);
        free(rubbish);
    }
}

void closer_put(struct closer *closer, int fd)
{
    size_t count = count_of(closer->waiting);
    struct rubbish *rubbish = realloc(closer->waiting, sizeof *rubbish + (count + 1) * sizeof fd);
    if (!rubbish) {
        close(fd);
        return;
    }
    rubbish->fds[count] = fd;
    rubbish->count = count + 1;
    atomic_init(&rubbish->taken, 0);
    closer->waiting = rubbish;
    take_out(closer);
}

/* Drops the bytes before the first that has any. A peek releases no descriptor. */
static bool holds_descriptors(int socket)
{
    char bytes[LOOK_SIZE];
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
