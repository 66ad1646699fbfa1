/* A host's main thread: it loads the plugin, starts a thread for each lane in use, and ends. */
#include "daemon/host/host.h"

#include "daemon/host/runner.h"
#include "daemon/host/turn.h"
#include "daemon/plugin/image.h"
#include "daemon/plugin/manifest.h"
#include "daemon/sched/crash.h"
#include "proto/shared_map.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static pid_t own_pid;

static _Noreturn void leave(int status)
{
    (void)fflush(NULL);
    _exit(status);
}

static void die_with_daemon(void)
{
    struct ucred maker;
    socklen_t size = sizeof maker;
    if (getsockopt(HOST_FD_SOCKET, SOL_SOCKET, SO_PEERCRED, &maker, &size) < 0) {
        (void)fputs(HOST_PROGRAM ": only phalansteryd starts this\n", stderr);
        leave(EXIT_FAILURE);
    }
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != maker.pid)
        leave(EXIT_FAILURE);
}

/* Also closes the descriptor. NULL if it fails. */
static void *map(int fd, int protection)
{
    struct stat file;
    void *memory = fstat(fd, &file) < 0 ? NULL : shared_map(fd, (size_t)file.st_size, protection);
    close(fd);
    if (!memory)
        return NULL;
    /* A process that a kernel forks may outlive the host, and must not reach these then. */
    madvise(memory, (size_t)file.st_size, MADV_DONTFORK);
    return memory;
}

static void confess(void)
{
    uint32_t nobody = 0;
    uint32_t lane = runner_lane_in_kernel();
    if (lane && getpid() == own_pid)
        atomic_compare_exchange_strong(&tenant.memory->culprit, &nobody, lane);
}

static void confess_signal(int signal)
{
    (void)signal;
    confess();
}

static int load(void **library, struct complaint *why)
{
    tenant.memory = map(HOST_FD_MEMORY, PROT_READ | PROT_WRITE);
    tenant.store = map(HOST_FD_STORE, PROT_READ | PROT_WRITE);
    tenant.interruptions = map(HOST_FD_INTERRUPTIONS, PROT_READ);
    if (!tenant.memory || !tenant.store || !tenant.interruptions || atexit(confess) != 0)
        return complain(why, -ENOMEM, "has no room for the store in its host");
    fcntl(HOST_FD_SOCKET, F_SETFD, FD_CLOEXEC);
    fcntl(HOST_FD_IMAGE, F_SETFD, FD_CLOEXEC);
    crash_report_to(confess_signal);
    static struct descriptor descriptor;
    tenant.def = &descriptor.def;
    int error = image_open(HOST_FD_IMAGE, library, why);
    return error ? error : descriptor_find(*library, &descriptor, why);
}

static void *load_or_leave(void)
{
    struct note note = {.kind = NOTE_READY};
    struct complaint why;
    void *library = NULL;
    int error = load(&library, &why);
    if (!error) {
        note.size = manifest_write(tenant.def, tenant.memory->lanes[0].calls, LANE_BYTES);
        error = note.size > LANE_BYTES
                    ? complain(&why, -E2BIG, "declares more than the limit of %d bytes", LANE_BYTES)
                    : descriptor_run_init(tenant.def, &why);
    }
    if (error) {
        note = (struct note){.kind = NOTE_UNFIT, .code = error};
        (void)snprintf(note.bytes, sizeof note.bytes, "%s", why.text);
    }
    tenant_tell(&note);
    if (error)
        leave(EXIT_FAILURE);
    return library;
}

static void start_wanted_lanes(bool *started, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t wanted = started[i] ? 0 : atomic_load(&tenant.memory->lanes[i].wanted);
        int error = wanted ? runner_start(i, wanted) : 0;
        if (error) {
            (void)fprintf(stderr, HOST_PROGRAM ": cannot start a thread: %s\n",
                          strerrordesc_np(-error));
            leave(EXIT_FAILURE);
        }
        started[i] |= wanted != 0;
    }
}

void host_main(void)
{
    own_pid = getpid();
    die_with_daemon();
    prctl(PR_SET_NAME, HOST_PROGRAM);
    void *library = load_or_leave();

    struct host_memory *memory = tenant.memory;
    uint32_t count = memory->lane_count;
    bool started[count];
    memset(started, 0, sizeof started);
    for (uint32_t seen = atomic_load(&memory->summons); !atomic_load(&memory->leave);
         seen = atomic_load(&memory->summons)) {
        start_wanted_lanes(started, count);
        shared_futex_wait(&memory->summons, seen, 0);
    }
    tenant_meets_daemon();
    if (tenant.def->fini)
        tenant.def->fini();
    image_close(library);
    leave(EXIT_SUCCESS);
}
