/* A host's main thread: it loads the plugin, reads commands, and ends. */
#include "daemon/host/host.h"

#include "daemon/host/commands.h"
#include "daemon/host/cores.h"
#include "daemon/host/services.h"
#include "daemon/host/supplies.h"
#include "daemon/host/tracing.h"
#include "daemon/host/uplink.h"
#include "daemon/plugin/manifest.h"
#include "daemon/plugin/trusted.h"
#include "daemon/sched/crash.h"
#include "proto/frame.h"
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
    uint32_t thread = cores_thread_in_kernel();
    if (thread && getpid() == own_pid)
        atomic_compare_exchange_strong(&self.memory->culprit, &nobody, thread);
}

static void confess_signal(int signal)
{
    (void)signal;
    confess();
}

static int start_runtime(struct complaint *why)
{
    self.memory = map(HOST_FD_MEMORY, PROT_READ | PROT_WRITE);
    self.records = map(HOST_FD_RECORDS, PROT_READ | PROT_WRITE);
    bool store = supplies_map_store(HOST_FD_STORE);
    if (!self.memory || !self.records || !store || atexit(confess) != 0)
        return complain(why, -ENOMEM, "has no room for the store in its host");
    if (!services_init())
        return complain(why, -EMFILE, "has a host that cannot make its event loop");
    supplies_init();
    cores_init();
    fcntl(HOST_FD_SOCKET, F_SETFD, FD_CLOEXEC);
    fcntl(HOST_FD_IMAGE, F_SETFD, FD_CLOEXEC);
    crash_report_to(confess_signal);
    return 0;
}

static int load(struct complaint *why)
{
    const phl_plugin_def *def;
    int error = start_runtime(why);
    if (!error)
        error = trusted_open(HOST_FD_IMAGE, &self.plugin, &def, why);
    if (error)
        return error;
    size_t size = manifest_write(def, NULL, 0);
    if (size > MANIFEST_MAX)
        return complain(why, -E2BIG, "declares more than the limit of %d bytes", MANIFEST_MAX);
    g_autofree uint8_t *manifest = g_malloc(size);
    manifest_write(def, manifest, size);
    error = descriptor_run_init(def, why);
    if (!error && !uplink_report(HOST_REPORT(READY, .data = {size, manifest})))
        error = complain_of_memory(why);
    return error;
}

void host_main(void)
{
    own_pid = getpid();
    die_with_daemon();
    prctl(PR_SET_NAME, HOST_PROGRAM);

    struct complaint why;
    Phlwire__Error error = PHLWIRE__ERROR__INIT;
    if ((error.code = load(&why))) {
        error.message = wire_text(why.text);
        uplink_report(HOST_REPORT(UNFIT, .error = &error));
        leave(EXIT_FAILURE);
    }
    commands_serve();
    cores_await_return(); /* a thread may be about to find that its job has been revoked */
    tracing_set(0, false);
    module_unref(&self.plugin->module, 1);
    defer_run();
    leave(EXIT_SUCCESS);
}
