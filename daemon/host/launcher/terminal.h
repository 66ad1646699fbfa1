/* Giving up the controlling terminal, which the launcher and the daemon both do. */
#pragma once

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

/*
 * Detaches this process from its controlling terminal, so that job control no longer stops or fails
 * its reads and writes there. It stays in its session and group, and still gets their signals. A
 * session's leader keeps the terminal, since it would take it from the whole session.
 */
static inline void terminal_leave(void)
{
    int terminal = getsid(0) == getpid() ? -1 : open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (terminal >= 0) {
        ioctl(terminal, TIOCNOTTY);
        close(terminal);
    }
}
