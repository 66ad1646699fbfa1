/*
 * The program must get no child and no SIGCHLD from this, and may have threads and much memory. So
 * an intermediate process, which shares the memory and has no exit signal, starts the launcher and
 * exits at once. The calling thread is suspended meanwhile, and all three have signals blocked.
 */
#include "client/lib/plugin/launcher.h"

#include "client/lib/base/error.h"
#include "folders.h"
#include "proto/launch.h"
#include "proto/standard_fds.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Sanitizers take clone() for fork(), and know nothing of these stacks. */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's other name */
int __clone(int (*run)(void *), void *stack, int flags, void *context, ...);

enum {
    STACK_SIZE = 64 << 10
};

struct launch {
    alignas(max_align_t) char stacks[2][STACK_SIZE];
    char program[PATH_MAX];
    int fds[LAUNCHER_FD_END - LAUNCHER_FD_SOCKET];
    int error; /* a positive errno */
    const char *words[];
};

UNSANITIZED static int exec_launcher(void *context)
{
    struct launch *launch = context;
    long moved[LAUNCHER_FD_END - LAUNCHER_FD_SOCKET];
    long result = 0;
    for (int i = 0; result >= 0 && i < LAUNCHER_FD_END - LAUNCHER_FD_SOCKET; i++)
        result = moved[i] = syscall(SYS_fcntl, launch->fds[i], F_DUPFD_CLOEXEC, LAUNCHER_FD_END);
    for (int i = 0; result >= 0 && i < LAUNCHER_FD_END - LAUNCHER_FD_SOCKET; i++)
        result = syscall(SYS_dup3, moved[i], LAUNCHER_FD_SOCKET + i, 0);
    if (result >= 0)
        syscall(SYS_execve, launch->program, launch->words, environ);
    launch->error = errno;
    return EXIT_FAILURE;
}

UNSANITIZED static int start_and_exit(void *context)
{
    struct launch *launch = context;
    if (__clone(exec_launcher, launch->stacks[1] + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD,
                launch) < 0)
        launch->error = errno;
    return EXIT_SUCCESS;
}

/* 0 or a negative errno. */
static int spawn(struct launch *launch)
{
    sigset_t all;
    sigset_t before;
    int could_cancel;
    sigfillset(&all);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &could_cancel);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child =
        __clone(start_and_exit, launch->stacks[0] + STACK_SIZE, CLONE_VM | CLONE_VFORK, launch);
    int error = child < 0 ? errno : launch->error;
    if (child > 0)
        waitpid(child, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setcancelstate(could_cancel, NULL);
    return -error;
}

/*
 * Looks for the launcher relative to this library, which may have been moved, and otherwise takes
 * the path at which it is installed.
 */
static void find_program(char program[PATH_MAX])
{
    static const char marker = 0;
    Dl_info library;
    if (!dladdr(&marker, &library) ||
        !program_find(program, LAUNCHER_PROGRAM, library.dli_fname, PACKAGE, "../../../daemon"))
        (void)snprintf(program, PATH_MAX, "%s", PKGLIBDIR "/" LAUNCHER_PROGRAM);
}

/* 0 or a negative errno. */
static int make_sockets(int sockets[2])
{
    unsigned filled = standard_fds_fill(O_CLOEXEC);
    int result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets);
    standard_fds_unfill(filled);
    if (result < 0)
        return error_from_errno();
    for (size_t i = 0; i < 2; i++) {
        if ((sockets[i] = fd_lift(sockets[i])) < 0) {
            close(sockets[1 - i]);
            return -EMFILE;
        }
    }
    return 0;
}

int launcher_start(const char *mode, const char *const *operands, int file)
{
    size_t count = 0;
    while (operands[count])
        count++;
    struct launch *launch = malloc(sizeof *launch + (count + 3) * sizeof *operands);
    if (!launch)
        return FAIL_MEMORY();
    find_program(launch->program);
    launch->error = 0;
    launch->words[0] = launch->program;
    launch->words[1] = mode;
    memcpy(launch->words + 2, operands, (count + 1) * sizeof *operands);

    int sockets[2];
    int error = make_sockets(sockets);
    if (!error) {
        launch->fds[0] = sockets[1];
        launch->fds[1] = file < 0 ? sockets[1] : file;
        error = spawn(launch);
        close(sockets[1]);
        if (error)
            close(sockets[0]);
    }
    int result = error ? FAIL_ERRNO(error, "cannot start %s", launch->program) : sockets[0];
    free(launch);
    return result;
}
