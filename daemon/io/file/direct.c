/*
 * The daemon shares O_NONBLOCK with the client, so it never sets that flag. RWF_NOWAIT does
 * the same for one call. Where a file does not support it, as a terminal does not, a signal
 * ends the wait.
 */
#include "daemon/io/file/direct.h"

#include "daemon/base/clock.h"
#include "daemon/io/file/job_control.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define WAKING_SIGNAL SIGRTMIN
#define CALL_TIMEOUT_NS (5 * NS_PER_SECOND / 1000)

static void wake(int number)
{
    (void)number;
}

void direct_init(void)
{
    sigaction(WAKING_SIGNAL, &(struct sigaction){.sa_handler = wake}, NULL);
}

static int64_t call(const struct io_op *op, int flags)
{
    int count = (int)op->piece_count;
    ssize_t moved = op->kind == IO_OP_WRITE ? pwritev2(op->fd, op->pieces, count, op->offset, flags)
                                            : preadv2(op->fd, op->pieces, count, op->offset, flags);
    return moved < 0 ? -errno : moved;
}

/* The timer repeats, in case it first expires before the call has begun. */
static int64_t call_briefly(const struct io_op *op)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WAKING_SIGNAL};
    struct itimerspec times = {timespec_of(CALL_TIMEOUT_NS), timespec_of(CALL_TIMEOUT_NS)};
    sigset_t signals;
    timer_t timer;
    event._sigev_un._tid = gettid();
    sigemptyset(&signals);
    sigaddset(&signals, WAKING_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0)
        return -ENOMEM;
    timer_settime(timer, 0, &times, NULL);
    int64_t moved = call(op, 0);
    timer_delete(timer);
    return moved;
}

/* The size serves only as a guess, so a network file system need not ask its server. */
static int64_t measure(int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE, &status) < 0)
        return -errno;
    return (int64_t)status.stx_size;
}

/* Closes a copy of the descriptor. Linux flushes at every close(), and not only at the last. */
static int64_t flush(int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy < 0 || close(copy) < 0 ? -errno : 0;
}

int64_t direct_run(const struct io_op *op)
{
    if (op->kind == IO_OP_MEASURE)
        return measure(op->fd);
    if (op->kind == IO_OP_SYNC)
        return TEMP_FAILURE_RETRY(fsync(op->fd)) < 0 ? -errno : 0;
    if (op->kind == IO_OP_FLUSH)
        return flush(op->fd);
    if (op->terminal && job_control_is_background(op->reader, op->terminal))
        return IO_OP_IN_BACKGROUND;
    int64_t moved = call(op, op->stream ? RWF_NOWAIT : 0);
    return op->stream && moved == -EOPNOTSUPP ? call_briefly(op) : moved;
}
