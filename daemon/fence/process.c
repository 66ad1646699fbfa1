#include "daemon/fence/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FD_COUNT = HOST_FD_END - HOST_FD_SOCKET
};

/* No descriptor in `fds` is among those that they become. Returns a positive errno. */
static int spawn(const int fds[FD_COUNT], pid_t *pid)
{
    static char program[] = HOST_PROGRAM;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    int error = 0;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; !error && i < FD_COUNT; i++)
        error = posix_spawn_file_actions_adddup2(&actions, fds[i], HOST_FD_SOCKET + i);
    if (!error)
        error = posix_spawn_file_actions_addclosefrom_np(&actions, HOST_FD_END);

    /* In a group of its own, a terminal's Ctrl-C reaches it only through the daemon. */
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    if (!error)
        error = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, (char *[]){program, NULL},
                            environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

int process_start(const int fds[FD_COUNT], pid_t *pid)
{
    int copies[FD_COUNT];
    int error = 0;
    for (int i = 0; i < FD_COUNT; i++) {
        copies[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, HOST_FD_END);
        if (copies[i] < 0)
            error = errno;
    }
    if (!error)
        error = spawn(copies, pid);
    for (int i = 0; i < FD_COUNT; i++)
        if (copies[i] >= 0)
            close(copies[i]);
    if (error)
        return -error;

    int pidfd = pidfd_open(*pid, 0);
    if (pidfd >= 0)
        return pidfd;
    error = errno;
    kill(*pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(*pid, NULL, 0));
    return -error;
}

void process_reap(int pidfd, char *words, size_t size)
{
    siginfo_t info = {0};
    if (TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)pidfd, &info, WEXITED)) < 0)
        (void)snprintf(words, size, "ended"); /* a trusted plugin has waited for it */
    else if (info.si_code == CLD_EXITED)
        (void)snprintf(words, size, "exited with status %d", info.si_status);
    else if (sigabbrev_np(info.si_status))
        (void)snprintf(words, size, "was killed by SIG%s (%s)", sigabbrev_np(info.si_status),
                       sigdescr_np(info.si_status));
    else
        (void)snprintf(words, size, "was killed by signal %d", info.si_status);
}
