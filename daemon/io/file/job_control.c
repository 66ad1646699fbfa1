#include "daemon/io/file/job_control.h"

#include <fcntl.h>
#include <linux/major.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* The numbers that follow the state in /proc/PID/stat. */
enum {
    STAT_PARENT,
    STAT_GROUP,
    STAT_SESSION,
    STAT_TERMINAL,
    STAT_FOREGROUND,
    STAT_NUMBERS,
};

/* It asks the terminal, since the descriptor may be for /dev/tty, whose number does not tell. */
dev_t job_control_terminal(int fd, dev_t device)
{
    unsigned terminal;
    bool is_master = device == makedev(TTYAUX_MAJOR, 2);
    return !is_master && isatty(fd) && ioctl(fd, TIOCGDEV, &terminal) == 0 ? terminal : 0;
}

static bool read_stat(pid_t process, long numbers[STAT_NUMBERS])
{
    char text[256];
    (void)snprintf(text, sizeof text, "/proc/%d/stat", process);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    text[size > 0 ? size : 0] = '\0';
    char *next = strrchr(text, ')'); /* the end of the name */
    if (!next || strlen(next) < strlen(") S"))
        return false;
    next += strlen(") S");
    for (size_t i = 0; i < STAT_NUMBERS; i++)
        numbers[i] = strtol(next, &next, 10);
    return true;
}

/* tcgetpgrp() works only on the caller's own controlling terminal. */
bool job_control_is_background(pid_t process, dev_t terminal)
{
    long numbers[STAT_NUMBERS];
    return read_stat(process, numbers) && (unsigned)numbers[STAT_TERMINAL] == terminal &&
           numbers[STAT_FOREGROUND] > 0 && numbers[STAT_FOREGROUND] != numbers[STAT_GROUP];
}
