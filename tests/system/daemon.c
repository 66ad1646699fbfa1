#include "tests/system/daemon.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DEADLINE_MS = 120000,
    MAX_WORDS = 32,
};

const char *test_build_path(char path[PATH_MAX], const char *relative)
{
    const char *root = getenv("PHL_TEST_BUILDDIR");
    snprintf(path, PATH_MAX, "%s/%s", root ? root : ".", relative);
    return path;
}

static bool readable_in_time(int fd)
{
    struct pollfd entry = {.fd = fd, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&entry, 1, DEADLINE_MS)) == 1;
}

pid_t test_process_fork(void)
{
    pid_t parent = getpid();
    fflush(NULL);
    pid_t child = fork();
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent))
        _exit(127);
    return child;
}

int test_process_wait(pid_t child)
{
    int fd = pidfd_open(child, 0);
    if (fd < 0)
        return -errno;
    bool ended = readable_in_time(fd);
    close(fd);
    if (!ended)
        kill(child, SIGKILL);
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return -errno;
    if (!ended)
        return -ETIMEDOUT;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int spawn(struct test_daemon *daemon, const char *const *options, int ready)
{
    char program[PATH_MAX];
    char number[16];
    snprintf(number, sizeof number, "%d", ready);
    const char *words[MAX_WORDS] = {test_build_path(program, "daemon/phalansteryd"),
                                    "--config=/dev/null",
                                    "--drain=0",
                                    "--socket",
                                    daemon->socket,
                                    "--ready-fd",
                                    number};
    for (size_t count = 7; options && *options; count++) {
        if (count == MAX_WORDS - 1)
            return -E2BIG;
        words[count] = *options++;
    }
    daemon->pid = test_process_fork();
    if (daemon->pid == 0) {
        fcntl(ready, F_SETFD, 0);
        unsetenv("NOTIFY_SOCKET");
        execv(program, (char *const *)words);
        perror(program);
        _exit(127);
    }
    return daemon->pid < 0 ? -errno : 0;
}

static int await_newline(int fd)
{
    char byte;
    if (!readable_in_time(fd))
        return -ETIMEDOUT;
    return read(fd, &byte, 1) == 1 && byte == '\n' ? 0 : -ESRCH;
}

static int launch(struct test_daemon *daemon, const char *const *options)
{
    int ready[2];
    if (pipe2(ready, O_CLOEXEC) < 0)
        return -errno;
    int error = spawn(daemon, options, ready[1]);
    close(ready[1]);
    if (!error)
        error = await_newline(ready[0]);
    close(ready[0]);
    return error;
}

int test_daemon_start(struct test_daemon *daemon, const char *const *extra_options)
{
    /* Not under $TMPDIR, which may be too long for a socket's path. */
    *daemon = (struct test_daemon){.folder = "/tmp/phalanstery-test-XXXXXX"};
    if (!mkdtemp(daemon->folder))
        return -errno;
    snprintf(daemon->socket, sizeof daemon->socket, "%s/socket", daemon->folder);
    int error = launch(daemon, extra_options);
    if (error)
        test_daemon_stop(daemon);
    return error;
}

/* That of the first store which the process maps, or 0. */
static unsigned long store_inode(long process)
{
    char line[512];
    unsigned long inode = 0;
    snprintf(line, sizeof line, "/proc/%ld/maps", process);
    FILE *maps = fopen(line, "re");
    while (maps && !inode && fgets(line, sizeof line, maps)) {
        char *name = strstr(line, " /memfd:phalanstery-store");
        while (name && *name == ' ')
            name--;
        while (name && name[-1] != ' ')
            name--;
        inode = name ? strtoul(name, NULL, 10) : 0;
    }
    if (maps)
        fclose(maps);
    return inode;
}

/* It is the first line of its status. */
static bool is_named(long process, const char *name)
{
    char line[64];
    snprintf(line, sizeof line, "/proc/%ld/status", process);
    FILE *status = fopen(line, "re");
    bool is_it = status && fgets(line, sizeof line, status) && strstr(line, name);
    if (status)
        fclose(status);
    return is_it;
}

size_t test_daemon_hosts(pid_t daemon, pid_t hosts[TEST_HOSTS_MAX])
{
    size_t count = 0;
    unsigned long store = store_inode(daemon);
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        long pid = strtol(entry->d_name, NULL, 10);
        if (pid > 0 && count < TEST_HOSTS_MAX && is_named(pid, "phalanstery-hos") &&
            store_inode(pid) == store)
            hosts[count++] = (pid_t)pid;
    }
    if (processes)
        closedir(processes);
    return count;
}

pid_t test_process_parent(pid_t process)
{
    char line[128];
    pid_t parent = 0;
    snprintf(line, sizeof line, "/proc/%d/status", process);
    FILE *status = fopen(line, "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "PPid:", 5) == 0)
            parent = (pid_t)strtol(line + 5, NULL, 10);
    if (status)
        fclose(status);
    return parent;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

int test_folder_remove(const char *path)
{
    return nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

int test_daemon_stop(struct test_daemon *daemon)
{
    int status = -ESRCH;
    if (daemon->pid > 0 && kill(daemon->pid, SIGTERM) == 0)
        status = test_process_wait(daemon->pid);
    daemon->pid = 0;
    test_folder_remove(daemon->folder);
    return status;
}
