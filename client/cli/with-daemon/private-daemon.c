#include "client/cli/with-daemon/private-daemon.h"

#include "client/cli/output/report.h"
#include "proto/private.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRAM "phalansteryd"
#define FOLDER_TEMPLATE "/phalanstery-XXXXXX"
#define SOCKET_NAME "/socket"

enum {
    STOP_SECONDS = 30, /* for a daemon that is not draining or saving */
};

/*
 * The daemon that was built or installed with this program, or else a name to look up in $PATH.
 * In a build tree, libtool's wrapper runs the real program from a folder below its own.
 */
static char *find_program(void)
{
    static const struct {
        const char *own_folder; /* how it ends */
        const char *daemon;
    } layouts[] = {
        {"/client/cli/" LT_OBJDIR, "../../../daemon/" PROGRAM},
        {"/client/cli/", "../../daemon/" PROGRAM},
        {"/", PROGRAM},
    };
    g_autofree char *folder = g_file_read_link("/proc/self/exe", NULL);
    char *slash = folder ? strrchr(folder, '/') : NULL;
    if (!slash)
        return g_strdup(PROGRAM);
    slash[1] = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        g_autofree char *path = g_canonicalize_filename(layouts[i].daemon, folder);
        if (g_str_has_suffix(folder, layouts[i].own_folder) && access(path, X_OK) == 0)
            return g_steal_pointer(&path);
    }
    return g_strdup(PROGRAM);
}

/* $TMPDIR serves if a socket's path has room for it, and if it holds after a chdir(). */
static const char *temporary_root(void)
{
    const char *root = getenv("TMPDIR");
    size_t room = sizeof((struct sockaddr_un){0}.sun_path) - sizeof(FOLDER_TEMPLATE SOCKET_NAME);
    return root && root[0] == '/' && strlen(root) <= room ? root : "/tmp";
}

static int make_folder(struct private_daemon *daemon)
{
    const char *root = temporary_root();
    g_autofree char *folder = g_strconcat(root, FOLDER_TEMPLATE, NULL);
    if (!mkdtemp(folder))
        return report(CODE_UNREACHABLE, "cannot make a folder for the socket in %s: %s", root,
                      strerror(errno));
    daemon->socket = g_strconcat(folder, SOCKET_NAME, NULL);
    daemon->folder = g_steal_pointer(&folder);
    return CODE_SUCCESS;
}

/* A daemon that was killed leaves its files behind. */
static void remove_folder(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        unlink(path);
    }
    if (rmdir(folder) < 0 && errno != ENOENT)
        report(CODE_SUCCESS, "cannot remove %s: %s", folder, strerror(errno));
}

/*
 * In the child. A process group of its own keeps Ctrl-C from the daemon, so that the command can
 * still use it while winding up. From there it may write to the terminal only by ignoring SIGTTOU.
 */
static _Noreturn void exec_daemon(char **words, int ready, pid_t parent)
{
    sigset_t none;
    sigemptyset(&none);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    if (setpgid(0, 0) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
        prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && fcntl(ready, F_SETFD, 0) == 0 &&
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0) {
        if (getppid() != parent)
            _exit(CODE_UNREACHABLE);
        execvp(words[0], words);
    }
    _exit(report(CODE_UNREACHABLE, "cannot run %s: %s", words[0], strerror(errno)));
}

static char **command_line(const char *socket, int ready, const char *const *options)
{
    g_autofree char *program = find_program();
    g_autofree char *number = g_strdup_printf("%d", ready);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, program, "--private", "--socket", socket, "--ready-fd", number,
                            NULL);
    g_strv_builder_addv(words, (const char **)options);
    return g_strv_builder_end(words);
}

int private_daemon_start(struct private_daemon *daemon, const char *const *options)
{
    *daemon = (struct private_daemon){.ready = -1};
    int code = make_folder(daemon);
    if (code)
        return code;

    int ready[2];
    if (pipe2(ready, O_CLOEXEC) < 0)
        return report(CODE_UNREACHABLE, "cannot make a pipe: %s", strerror(errno));
    daemon->ready = ready[0];

    g_auto(GStrv) words = command_line(daemon->socket, ready[1], options);
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0)
        exec_daemon(words, ready[1], parent);
    if (pid < 0)
        code = report(CODE_UNREACHABLE, "cannot start " PROGRAM ": %s", strerror(errno));
    else
        daemon->pid = pid;
    close(ready[1]);
    return code;
}

void private_daemon_drain(struct private_daemon *daemon)
{
    /* In this order: a late SIGCONT would undo the stop that a leak checker needs at the exit. */
    kill(daemon->pid, SIGCONT);
    kill(daemon->pid, SIGTERM);
    daemon->was_told_to_stop = true;
}

/* It sends SIGINT, since a second SIGTERM could merge with the first. */
void private_daemon_abort_drain(struct private_daemon *daemon)
{
    kill(daemon->pid, SIGINT);
}

bool private_daemon_read_status(struct private_daemon *daemon)
{
    char status_byte;
    if (TEMP_FAILURE_RETRY(read(daemon->ready, &status_byte, 1)) != 1)
        return false;
    daemon->has_unsaved_work = status_byte == PRIVATE_AT_RISK;
    return status_byte != PRIVATE_SAFE;
}

/* Returns the wait status. */
static int terminate(struct private_daemon *daemon)
{
    struct pollfd ended = {.fd = pidfd_open(daemon->pid, 0), .events = POLLIN};
    if (!daemon->was_told_to_stop)
        private_daemon_drain(daemon);
    if (ended.fd >= 0) {
        if (TEMP_FAILURE_RETRY(poll(&ended, 1, STOP_SECONDS * 1000)) == 0)
            kill(daemon->pid, SIGKILL);
        close(ended.fd);
    }
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(daemon->pid, &status, 0));
    daemon->pid = 0;
    return status;
}

static void report_end(int status)
{
    if (WIFSIGNALED(status))
        report(CODE_SUCCESS, PROGRAM " was ended by a signal: %s", strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        report(CODE_SUCCESS, PROGRAM " exited with code %d", WEXITSTATUS(status));
}

int private_daemon_await(struct private_daemon *daemon)
{
    char newline;
    if (TEMP_FAILURE_RETRY(read(daemon->ready, &newline, 1)) == 1)
        return CODE_SUCCESS;

    /* A daemon that exits has given its reason. */
    int status = terminate(daemon);
    if (WIFSIGNALED(status))
        report_end(status);
    if (WIFEXITED(status) && WEXITSTATUS(status) == CODE_USAGE)
        return CODE_USAGE;
    return report(CODE_UNREACHABLE, "the daemon did not start");
}

void private_daemon_stop(struct private_daemon *daemon)
{
    if (daemon->pid)
        report_end(terminate(daemon));
    if (daemon->ready >= 0)
        close(daemon->ready);
    if (daemon->folder)
        remove_folder(daemon->folder);
    g_free(daemon->folder);
    g_free(daemon->socket);
}
