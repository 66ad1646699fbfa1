#include "daemon/remote/host/launcher.h"

#include "daemon/host/build.h"
#include "folders.h"
#include "proto/frame.h"
#include "proto/host.pb-c.h"
#include "proto/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <spawn.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

struct error *launcher_init(struct launcher *launcher, const struct plugin_source *source,
                            struct closer *closer)
{
    *launcher =
        (struct launcher){closer, -1, -1, false, source->is_kept, false, g_strdup(source->path)};
    int *own = source->launcher >= 0 ? &launcher->socket : &launcher->file;
    *own = fcntl(MAX(source->launcher, source->file), F_DUPFD_CLOEXEC, LAUNCHER_FD_END);
    if (*own < 0)
        return error_from_code(errno);
    if (source->logs_output)
        launcher_log_output(launcher);
    return NULL;
}

/* A client may have done anything to the socket, and closing it could take any time. */
static void hang_up(struct launcher *launcher)
{
    if (launcher->socket >= 0) {
        shutdown(launcher->socket, SHUT_RDWR);
        closer_put(launcher->closer, launcher->socket);
    }
    launcher->socket = -1;
}

void launcher_deinit(struct launcher *launcher)
{
    hang_up(launcher);
    if (launcher->file >= 0)
        close(launcher->file);
    g_free(launcher->path);
}

/* Starting a launcher */

static struct error *spawn(const struct launcher *launcher, int socket, pid_t *pid)
{
    char own[PATH_MAX] = "";
    char program[PATH_MAX];
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    (void)!readlink("/proc/self/exe", own, sizeof own - 1);
    program_find(program, LAUNCHER_PROGRAM, own, PKGLIBDIR_FROM_BINDIR, "");
    /* A plugin must not speak for the service. */
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "NOTIFY_SOCKET");
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    int code = posix_spawn_file_actions_adddup2(&actions, socket, LAUNCHER_FD_SOCKET);
    if (!code)
        code = posix_spawn_file_actions_adddup2(&actions, launcher->file, LAUNCHER_FD_FILE);
    if (!code)
        code = posix_spawn(pid, program, &actions, &attributes,
                           (char *[]){program, "plugin", launcher->path, NULL}, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (code == ENOENT)
        return error_new(-ENOENT,
                         "the program phalanstery-launcher is not installed with the daemon");
    return code ? error_from_code(code) : NULL;
}

static void reap(evutil_socket_t pidfd, short what, void *context)
{
    (void)what, (void)context;
    siginfo_t info;
    waitid(P_PIDFD, (id_t)pidfd, &info, WEXITED | WNOHANG);
    close(pidfd);
}

static struct error *reap_later(struct event_base *loop, pid_t pid)
{
    int pidfd = pidfd_open(pid, 0);
    int code = pidfd < 0 ? -errno : -ENOMEM;
    if (pidfd >= 0 && event_base_once(loop, pidfd, EV_READ, reap, NULL, NULL) == 0)
        return NULL;
    if (pidfd >= 0)
        close(pidfd);
    kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return error_from_code(code);
}

static struct error *start_own(struct launcher *launcher)
{
    int sockets[2];
    pid_t pid = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_from_code(errno);
    launcher->socket = sockets[0];
    struct error *error = spawn(launcher, sockets[1], &pid);
    close(sockets[1]);
    if (!error)
        error = reap_later(launcher->closer->loop, pid);
    if (error)
        hang_up(launcher);
    else if (launcher->logs_output)
        launcher_log_output(launcher);
    return error;
}

void launcher_keep_copy(struct launcher *launcher, int copy)
{
    int kept = launcher->file < 0 || launcher->has_copy
                   ? -1
                   : fcntl(copy, F_DUPFD_CLOEXEC, LAUNCHER_FD_END);
    if (kept >= 0) {
        close(launcher->file);
        launcher->file = kept;
        launcher->has_copy = true;
    }
}

/* Commands */

/* A launcher counts as gone if it has left so many commands unread that the socket is full. */
static int send_command(struct launcher *launcher, Phlwire__LauncherCommand__Kind kind,
                        const int *fds, size_t fd_count)
{
    Phlwire__LauncherCommand command = PHLWIRE__LAUNCHER_COMMAND__INIT;
    struct byte_queue output = {0};
    command.kind = kind;
    command.build = HOST_BUILD;
    command.wants_copy = launcher->file >= 0 && !launcher->has_copy;
    if (launcher->socket < 0)
        return -EOWNERDEAD;
    ssize_t sent = frame_append(&output, &command.base);
    if (sent == 0)
        sent = frame_send(&output, launcher->socket, fds, fd_count);
    bool is_whole = sent >= 0 && byte_queue_size(&output) == 0;
    byte_queue_deinit(&output);
    if (is_whole || sent == -ENOMEM || sent == -ENOBUFS || sent == -ETOOMANYREFS)
        return is_whole ? 0 : (int)sent;
    hang_up(launcher);
    return -EOWNERDEAD;
}

struct error *launcher_start_host(struct launcher *launcher, const int fds[LAUNCH_FDS])
{
    int code = send_command(launcher, PHLWIRE__LAUNCHER_COMMAND__KIND__START, fds, LAUNCH_FDS);
    if (code == -EOWNERDEAD && launcher->file >= 0) {
        struct error *error = start_own(launcher);
        if (error)
            return error;
        code = send_command(launcher, PHLWIRE__LAUNCHER_COMMAND__KIND__START, fds, LAUNCH_FDS);
    }
    if (code == -EOWNERDEAD)
        return error_new(code, "its launcher has ended");
    return code ? error_from_code(code) : NULL;
}

void launcher_log_output(struct launcher *launcher)
{
    launcher->logs_output = true;
    send_command(launcher, PHLWIRE__LAUNCHER_COMMAND__KIND__LOG_OUTPUT, NULL, 0);
}
