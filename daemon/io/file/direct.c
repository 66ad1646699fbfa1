/*
 * O_NONBLOCK belongs to the client as much as to the daemon, so it is never set. RWF_NOWAIT does
 * the same for one call. Where a file does not know that, as a terminal, a signal ends the wait.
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
#define PATIENCE (5 * NS_PER_SECOND / 1000)

static void wake(int number)
{
    (void)number;
}

void direct_init(void)
{
    sigaction(WAKING_SIGNAL, &(struct sigaction){.sa_handler = wake}, NULL);
}

static int64_t call(const struct move *move, int flags)
{
    int count = (int)move->piece_count;
    ssize_t moved = move->kind == MOVE_WRITE
                        ? pwritev2(move->fd, move->pieces, count, move->offset, flags)
                        : preadv2(move->fd, move->pieces, count, move->offset, flags);
    return moved < 0 ? -errno : moved;
}

/* The timer repeats, in case it first runs out before the call has begun. */
static int64_t call_briefly(const struct move *move)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WAKING_SIGNAL};
    struct itimerspec times = {timespec_of(PATIENCE), timespec_of(PATIENCE)};
    sigset_t signals;
    timer_t timer;
    event._sigev_un._tid = gettid();
    sigemptyset(&signals);
    sigaddset(&signals, WAKING_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0)
        return -ENOMEM;
    timer_settime(timer, 0, &times, NULL);
    int64_t moved = call(move, 0);
    timer_delete(timer);
    return moved;
}

/* The size is only a guess, so a file system that can do without its server is told to. */
static int64_t measure(int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE, &status) < 0)
        return -errno;
    return (int64_t)status.stx_size;
}

/* Linux has the file system flush at every close(), and not only at the last. */
static int64_t flush(int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy < 0 || close(copy) < 0 ? -errno : 0;
}

int64_t direct_move(const struct move *move)
{
    if (move->kind == MOVE_MEASURE)
        return measure(move->fd);
    if (move->kind == MOVE_SYNC)
        return TEMP_FAILURE_RETRY(fsync(move->fd)) < 0 ? -errno : 0;
    if (move->kind == MOVE_FLUSH)
        return flush(move->fd);
    if (move->terminal && job_control_is_background(move->reader, move->terminal))
        return MOVE_IN_BACKGROUND;
    int64_t moved = call(move, move->stream ? RWF_NOWAIT : 0);
    return move->stream && moved == -EOPNOTSUPP ? call_briefly(move) : moved;
}
