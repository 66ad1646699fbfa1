/*
 * Keeps Phalanstery's own descriptors off 0, 1 and 2. If one of those is closed, the next new
 * descriptor gets its number, and then receives whatever the process prints.
 *
 * Phalanstery's programs fill the gaps at their start. The library leaves them as they are, and so
 * lifts each descriptor that it makes or receives. It also fills the gaps during that call, so that
 * another thread's output cannot reach the descriptor before it is lifted.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/*
 * Returns a descriptor above 2 as it is. It closes any other, and returns a close-on-exec copy
 * above 2. Returns -1 with errno set if there is no room for that, or if it was given -1.
 */
static inline int fd_lift(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int lifted = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    if (lifted < 0)
        errno = EMFILE;
    return lifted;
}

/*
 * Opens a placeholder in each gap, and returns a bit for each. Reading or writing a placeholder
 * fails as it does with a closed descriptor. `flags` is O_CLOEXEC or 0.
 */
static inline unsigned standard_fds_fill(int flags)
{
    unsigned filled = 0;
    for (int gap = 0; gap <= STDERR_FILENO; gap++) {
        int fd = fcntl(gap, F_GETFD) < 0 ? open("/dev/null", O_PATH | flags) : -1;
        if (fd > STDERR_FILENO)
            close(fd); /* another thread has taken the gap */
        else if (fd >= 0)
            filled |= 1U << fd;
    }
    return filled;
}

/* Closes those placeholders again, unless another thread has put a file there. Keeps errno. */
static inline void standard_fds_unfill(unsigned filled)
{
    int error = errno;
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if ((filled & 1U << fd) && fcntl(fd, F_GETFL) == O_PATH)
            close(fd);
    errno = error;
}
