/* Giving up the controlling terminal, which the launcher and the daemon both do. */
#pragma once

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

/*
 * Job control then no longer stops or fails this process's reads and writes of that terminal. It
 * stays in its session and group, so it still gets the signals for those. A session's leader keeps
 * the terminal, since it would take it from the whole session.
 */
static inline void terminal_leave(void)
{
    int terminal = getsid(0) == getpid() ? -1 : open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (terminal >= 0) {
        ioctl(terminal, TIOCNOTTY);
        close(terminal);
    }
}
