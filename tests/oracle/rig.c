#include "tests/oracle/rig.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Only a hang takes this long. */
enum {
    PATIENCE_SECONDS = 30
};

static volatile sig_atomic_t watched_daemon;

static void give_up(int signal_number)
{
    (void)signal_number;
    if (watched_daemon > 0)
        kill(watched_daemon, SIGKILL);
    watched_daemon = 0;
}

void rig_arm(const struct rig *rig)
{
    watched_daemon = rig->daemon.pid;
    alarm(PATIENCE_SECONDS);
}

bool rig_disarm(void)
{
    alarm(0);
    return watched_daemon != 0;
}

static bool complain(const char *what, const char *cause)
{
    fprintf(stderr, "oracle: cannot %s: %s\n", what, cause);
    return false;
}

static bool board_make(struct rig *rig)
{
    rig->board_fd = memfd_create("board", MFD_CLOEXEC);
    if (rig->board_fd < 0 || ftruncate(rig->board_fd, sizeof *rig->board) < 0)
        return complain("make the board", strerror(errno));
    rig->board =
        mmap(NULL, sizeof *rig->board, PROT_READ | PROT_WRITE, MAP_SHARED, rig->board_fd, 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), rig->board_fd);
    if (rig->board == MAP_FAILED || setenv(BOARD_VARIABLE, path, 1) < 0)
        return complain("share the board", strerror(errno));
    return true;
}

static bool link_open(struct rig *rig, enum transport transport, bool fenced)
{
    struct link *link = &rig->links[transport];
    phl_connect_spec spec = {.size = sizeof spec,
                             .socket = rig->daemon.socket,
                             .flags = transport == TRANSPORT_SOCKET ? PHL_SOCKET_ONLY : 0};
    if (phl_connect_with(&spec, &link->connection) < 0)
        return complain("connect", phl_last_error());
    char path[PATH_MAX];
    test_build_path(path, "tests/oracle/.libs/plugin.so");
    uint32_t flags = PHL_KEEP | (fenced ? 0 : PHL_TRUSTED);
    if (transport == 0 && phl_plugin_load(link->connection, path, flags) < 0)
        return complain("load the fixture", phl_last_error());
    for (enum kernel kernel = 0; kernel < KERNEL_COUNT; kernel++)
        if (phl_kernel_find(link->connection, kernel_name(kernel), &link->kernels[kernel]) < 0)
            return complain("find a kernel", phl_last_error());
    return true;
}

static bool daemon_start(struct rig *rig, const char *option)
{
    int error = test_daemon_start(&rig->daemon, (const char *const[]){option, NULL});
    return !error || complain("start the daemon", strerror(-error));
}

bool rig_start(struct rig *rig, const char *daemon_option, bool fenced)
{
    *rig = (struct rig){.board = MAP_FAILED};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up, .sa_flags = SA_RESTART}, NULL);
    unsetenv("PHALANSTERY_TRANSPORT");
    if (board_make(rig) && daemon_start(rig, daemon_option) &&
        link_open(rig, TRANSPORT_RINGS, fenced) && link_open(rig, TRANSPORT_SOCKET, fenced))
        return true;
    rig_stop(rig);
    return false;
}

bool rig_stop(struct rig *rig)
{
    for (int i = 0; i < TRANSPORT_COUNT; i++)
        phl_disconnect(rig->links[i].connection);
    int status = rig->daemon.pid > 0 ? test_daemon_stop(&rig->daemon) : 0;
    if (status)
        fprintf(stderr, "oracle: the daemon ended with status %d\n", status);
    if (rig->board != MAP_FAILED)
        munmap(rig->board, sizeof *rig->board);
    if (rig->board_fd >= 0)
        close(rig->board_fd);
    return status == 0;
}
