#include "daemon/host/launcher/exec.h"

#include "daemon/host/protocol/start.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* NOLINTBEGIN(concurrency-mt-unsafe): there is one thread */

enum {
    CANNOT_RUN = 127
};

static _Noreturn void fail(const char *what)
{
    perror(what);
    _exit(CANNOT_RUN);
}

/* Gives the descriptors the numbers in protocol/start.h. Returns the new one of the executable. */
static int place_descriptors(const struct launch_spec *spec, int socket, const int pipe[2],
                             int crash)
{
    int fds[] = {socket, pipe[0], pipe[1], crash, spec->image, spec->program};
    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++)
        if (fds[i] >= 0 && (fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, HOST_FD_END)) < 0)
            fail(HOST_PROGRAM);
    for (int fd = HOST_FD_SOCKET; fd < HOST_FD_END; fd++)
        if (fds[fd - HOST_FD_SOCKET] >= 0)
            dup2(fds[fd - HOST_FD_SOCKET], fd);
    if (spec->logs_output) {
        dup2(HOST_FD_OUTPUT, STDOUT_FILENO);
        dup2(HOST_FD_OUTPUT, STDERR_FILENO);
    }
    return fds[HOST_FD_END - HOST_FD_SOCKET];
}

/* Returns "LD_PRELOAD=..." with the sanitizer's runtime first, or NULL if none is needed. */
static char *preload_setting(const struct launch_spec *spec)
{
    char *setting = NULL;
    const char *before = getenv("LD_PRELOAD");
    if (spec->preload && (setenv(PRELOAD_VARIABLE, "1", true) < 0 ||
                          asprintf(&setting, "LD_PRELOAD=%s%s%s", spec->preload, before ? ":" : "",
                                   before ? before : "") < 0))
        fail(HOST_PROGRAM);
    return setting;
}

/*
 * An interpreter opens the host library with dlopen(). Its 4 KiB of thread-local variables are of
 * the kind for which glibc must have kept room since the start. A later setting overrides this one.
 */
static void reserve_static_tls(void)
{
    static const char tunable[] = "glibc.rtld.optional_static_tls=16384";
    const char *before = getenv("GLIBC_TUNABLES");
    char *setting;
    if (before && strstr(before, tunable))
        return;
    if (asprintf(&setting, "GLIBC_TUNABLES=%s%s%s", tunable, before ? ":" : "",
                 before ? before : "") < 0 ||
        putenv(setting) != 0)
        fail(HOST_PROGRAM);
}

/* The shell splits the wrapper into words. A sanitizer is for the host, and not for the wrapper. */
static _Noreturn void exec_wrapped(const struct launch_spec *spec, const char *preload)
{
    size_t count = 0;
    while (spec->command[count])
        count++;
    char *script;
    const char **words = calloc(count + 7, sizeof *words);
    if (!words || asprintf(&script, "exec %s \"$@\"", spec->wrapper) < 0)
        fail(WRAPPER_VARIABLE);
    const char *const first[] = {"/bin/sh",        "-c",           script,
                                 WRAPPER_VARIABLE, "/usr/bin/env", preload};
    const char **rest = mempcpy(words, first, sizeof first - (preload ? 0 : 2 * sizeof *first));
    memcpy(rest, spec->command, count * sizeof *words);
    execv(*words, (char *const *)words);
    fail(*words);
}

/* Makes Linux kill the largest host before any other process when memory runs out. */
static void raise_oom_score(void)
{
    static const char most[] = "1000";
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return;
    (void)!write(file, most, sizeof most - 1);
    close(file);
}

pid_t exec_host(const struct launch_spec *spec, int socket, const int pipe[2], int crash)
{
    pid_t monitor = getpid();
    pid_t child = fork();
    if (child != 0)
        return child;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0); /* so a kernel that signals its group does not reach the launcher */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != monitor)
        _exit(CANNOT_RUN);
    raise_oom_score();
    int program = place_descriptors(spec, socket, pipe, crash);
    char *preload = preload_setting(spec);
    if (setenv(HOST_VARIABLE, spec->original, true) < 0)
        fail(HOST_PROGRAM);
    if (spec->image < 0)
        reserve_static_tls();
    if (spec->wrapper)
        exec_wrapped(spec, preload);
    if (preload && putenv(preload) != 0)
        fail(HOST_PROGRAM);
    fexecve(program, spec->command, environ);
    execv(*spec->command, spec->command); /* the interpreter of a script needs a path */
    fail(*spec->command);
}

/* NOLINTEND(concurrency-mt-unsafe) */
