#include "daemon/io/file/uring.h"

#include "daemon/base/clock.h"
#include "daemon/base/error.h"

#include <liburing.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    ENTRIES = 64,
    COMPLETIONS = 512,
    NEEDED_FEATURES = IORING_FEAT_NODROP | IORING_FEAT_RW_CUR_POS | IORING_FEAT_NATIVE_WORKERS,
};

struct uring {
    struct io_uring ring;
    int signal; /* an eventfd, for completions and for uring_wake() */
};

static atomic_bool is_forbidden;

static bool set_up(struct uring *uring)
{
    struct io_uring_params params = {.flags = IORING_SETUP_CQSIZE, .cq_entries = COMPLETIONS};
    int code = io_uring_queue_init_params(ENTRIES, &uring->ring, &params);
    if (code ? !errno_is_transient(-code) : (params.features & NEEDED_FEATURES) != NEEDED_FEATURES)
        is_forbidden = true;
    if (code)
        return false;
    uring->signal = is_forbidden ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (uring->signal >= 0 && io_uring_register_eventfd(&uring->ring, uring->signal) == 0)
        return true;
    if (uring->signal >= 0)
        close(uring->signal);
    io_uring_queue_exit(&uring->ring);
    return false;
}

struct uring *uring_new(void)
{
    struct uring *uring = is_forbidden ? NULL : malloc(sizeof *uring);
    if (uring && set_up(uring))
        return uring;
    free(uring);
    return NULL;
}

void uring_free(struct uring *uring)
{
    io_uring_queue_exit(&uring->ring);
    close(uring->signal);
    free(uring);
}

bool uring_add_op(struct uring *uring, const struct io_op *op, void *tag)
{
    struct io_uring_sqe *entry = io_uring_get_sqe(&uring->ring);
    if (!entry)
        return false;
    if (op->kind == IO_OP_WRITE)
        io_uring_prep_writev(entry, op->fd, op->pieces, op->piece_count, (__u64)op->offset);
    else
        io_uring_prep_readv(entry, op->fd, op->pieces, op->piece_count, (__u64)op->offset);
    io_uring_sqe_set_data(entry, tag);
    /* Otherwise this thread would copy cached data itself, and hold up all other operations. */
    io_uring_sqe_set_flags(entry, IOSQE_ASYNC);
    return true;
}

bool uring_add_cancel(struct uring *uring, void *tag)
{
    struct io_uring_sqe *entry = io_uring_get_sqe(&uring->ring);
    if (!entry)
        return false;
    io_uring_prep_cancel(entry, tag, 0);
    io_uring_sqe_set_data(entry, NULL);
    return true;
}

bool uring_submit(struct uring *uring)
{
    if (io_uring_sq_ready(&uring->ring) > 0)
        io_uring_submit(&uring->ring);
    return io_uring_sq_ready(&uring->ring) == 0;
}

void *uring_take(struct uring *uring, int64_t *result)
{
    void *tag = NULL;
    for (struct io_uring_cqe *entry; !tag && io_uring_peek_cqe(&uring->ring, &entry) == 0;) {
        tag = io_uring_cqe_get_data(entry);
        *result = entry->res;
        io_uring_cqe_seen(&uring->ring, entry);
    }
    return tag;
}

void uring_sleep(struct uring *uring, uint64_t until)
{
    uint64_t now = now_ns();
    struct timespec left = timespec_of(until > now ? until - now : 0);
    eventfd_t count;
    if (ppoll(&(struct pollfd){uring->signal, POLLIN, 0}, 1, until == UINT64_MAX ? NULL : &left,
              NULL) > 0)
        eventfd_read(uring->signal, &count);
}

void uring_wake(struct uring *uring)
{
    eventfd_write(uring->signal, 1);
}
