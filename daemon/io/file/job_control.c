#include "daemon/io/file/job_control.h"

#include "daemon/base/proc_stat.h"

#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* It asks the terminal, since the descriptor may be for /dev/tty, whose number does not tell. */
dev_t job_control_terminal(int fd, dev_t device)
{
    unsigned terminal;
    bool is_master = device == makedev(TTYAUX_MAJOR, 2);
    return !is_master && isatty(fd) && ioctl(fd, TIOCGDEV, &terminal) == 0 ? terminal : 0;
}

/* tcgetpgrp() works only on the caller's own controlling terminal. */
bool job_control_is_background(pid_t process, dev_t terminal)
{
    struct proc_stat stat;
    return proc_stat_read(process, &stat) && stat.terminal == terminal &&
           stat.foreground_group > 0 && stat.foreground_group != stat.group;
}
