#include "daemon/base/proc_stat.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool proc_stat_read(pid_t process, struct proc_stat *stat)
{
    char text[256];
    (void)snprintf(text, sizeof text, "/proc/%d/stat", process);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    text[size > 0 ? size : 0] = '\0';

    /* The line is "PID (NAME) STATE PARENT GROUP SESSION ...", and the name may hold anything. */
    char *next = strrchr(text, ')');
    if (!next || strlen(next) < strlen(") S"))
        return false;
    stat->state = next[2];
    stat->parent = (pid_t)strtol(next + 3, &next, 10);
    stat->group = (pid_t)strtol(next, &next, 10);
    (void)strtol(next, &next, 10);
    stat->terminal = (unsigned)strtol(next, &next, 10);
    stat->foreground_group = (pid_t)strtol(next, &next, 10);
    return true;
}
