/* What /proc/PID/stat says of a process. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct proc_stat {
    char state; /* such as 'S' for sleeping, or 'T' and 't' for stopped */
    pid_t parent;
    pid_t group;
    dev_t terminal;         /* its controlling terminal, or 0 */
    pid_t foreground_group; /* of that terminal, or -1 */
};

/* Returns false if the process is gone, or hidden from the caller. It allocates nothing. */
bool proc_stat_read(pid_t process, struct proc_stat *stat);
