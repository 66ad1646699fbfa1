#include "daemon/io/bin.h"

#include "daemon/core/defer.h"
#include "daemon/io/aside.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    FULL = 256, /* more than one message can bring */
    LOOK_SIZE = 16 << 10,
};

struct rubbish {
    struct aside aside;
    struct bin *bin;
    size_t count;
    atomic_size_t taken; /* by the thread */
    int fds[];
};

static size_t count_of(const struct rubbish *rubbish)
{
    return rubbish ? rubbish->count - atomic_load(&rubbish->taken) : 0;
}

static void close_all(struct aside *aside)
{
    struct rubbish *rubbish = container_of(aside, struct rubbish, aside);
    while (count_of(rubbish) > 0)
        close(rubbish->fds[atomic_fetch_add(&rubbish->taken, 1)]);
}

static void take_out(struct bin *bin);

static void closed(struct aside *aside)
{
    struct bin *bin = container_of(aside, struct rubbish, aside)->bin;
    free(bin->closing);
    bin->closing = NULL;
    take_out(bin);
}

/* Without a thread or memory, the risk of a wait is better than a leak. */
static void take_out(struct bin *bin)
{
    struct rubbish *rubbish = bin->waiting;
    if (bin->closing || !rubbish)
        return;
    bin->waiting = NULL;
    rubbish->bin = bin;
    rubbish->aside = (struct aside){.run = close_all, .done = closed};
    if (aside_start(&rubbish->aside, bin->loop) == 0) {
        bin->closing = rubbish;
    } else {
        close_all(&rubbish->aside);
        free(rubbish);
    }
}

void bin_put(struct bin *bin, int fd)
{
    size_t count = count_of(bin->waiting);
    struct rubbish *rubbish = realloc(bin->waiting, sizeof *rubbish + (count + 1) * sizeof fd);
    if (!rubbish) {
        close(fd);
        return;
    }
    rubbish->fds[count] = fd;
    rubbish->count = count + 1;
    atomic_init(&rubbish->taken, 0);
    bin->waiting = rubbish;
    take_out(bin);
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

void bin_put_socket(struct bin *bin, int socket)
{
    shutdown(socket, SHUT_RDWR);
    if (holds_descriptors(socket))
        bin_put(bin, socket);
    else
        close(socket);
}

bool bin_is_full(const struct bin *bin)
{
    return count_of(bin->closing) + count_of(bin->waiting) >= FULL;
}

void bin_deinit(struct bin *bin)
{
    free(bin->waiting);
}
