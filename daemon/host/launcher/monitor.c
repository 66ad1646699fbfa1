#include "daemon/host/launcher/monitor.h"

#include "daemon/base/proc_stat.h"
#include "daemon/host/launcher/exec.h"
#include "daemon/host/launcher/exit_report.h"
#include "proto/frame.h"
#include "proto/host.pb-c.h"
#include "proto/launch.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#define REPORT(name, ...)                                                                          \
    (&(Phlwire__MonitorReport){.base =                                                             \
                                   PROTOBUF_C_MESSAGE_INIT(&phlwire__monitor_report__descriptor),  \
                               .kind = PHLWIRE__MONITOR_REPORT__KIND__##name,                      \
                               __VA_ARGS__})

/* One send is enough, as the socket has room for all of a monitor's reports. */
static void send_report(int socket, const Phlwire__MonitorReport *report, int fd)
{
    struct byte_queue output = {0};
    if (frame_append(&output, &report->base) == 0)
        frame_send(&output, socket, &fd, fd >= 0);
    byte_queue_deinit(&output);
}

void monitor_refuse(int socket, const struct error *error)
{
    Phlwire__Error wire = PHLWIRE__ERROR__INIT;
    wire.code = error->code;
    wire.message = wire_text(error->message);
    send_report(socket, REPORT(FAILED, .error = &wire), -1);
}

static void refuse_for(int socket, int code)
{
    struct error *error = error_from_errno(code, "cannot have a host");
    monitor_refuse(socket, error);
    error_unref(error);
}

/* Returns whether it has killed any. Only this process reaps its children, so no pid is stale. */
static bool kill_children(void)
{
    DIR *processes = opendir("/proc");
    bool has_killed = false;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct proc_stat stat;
        siginfo_t info;
        if (pid > 0 && proc_stat_read(pid, &stat) && stat.parent == getpid() &&
            waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0)
            has_killed |= kill(pid, SIGKILL) == 0;
    }
    if (processes)
        closedir(processes);
    return has_killed;
}

/* Repeats, since the children of each process that ends become children of this one. */
static void end_descendants(void)
{
    for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (ended == 0 && !kill_children())
            return;
        if (ended == 0)
            waitpid(-1, NULL, 0);
    }
}

/* Waits for the host to end, and returns its status. Also reaps orphans that end meanwhile. */
static int await_host(pid_t host, int socket, int signals)
{
    struct pollfd events[] = {{.fd = signals, .events = POLLIN}, {.fd = socket, .events = POLLIN}};
    for (;;) {
        int status;
        struct signalfd_siginfo signal = {.ssi_signo = SIGCHLD};
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == host)
                return status;
        if (poll(events, 2, -1) <= 0)
            continue;
        if (events[0].revents)
            (void)!read(signals, &signal, sizeof signal);
        if (events[1].revents || signal.ssi_signo != SIGCHLD) {
            kill(host, SIGKILL);
            events[1].fd = -1;
        }
    }
}

/* Returns a signalfd. A signal to end the monitor kills the host instead, and is so reported. */
static int catch_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGHUP);
    (void)signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

static void redirect_streams_to_null(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    close(null);
}

static void monitor(const struct launch_spec *spec, struct monitor_fds fds)
{
    close(LAUNCHER_FD_SOCKET);
    prctl(PR_SET_NAME, "phalanstery-mon");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int signals = catch_signals();
    int crash = memfd_create("phalanstery-crash", MFD_CLOEXEC);
    int pipe[2];
    bool is_ready = signals >= 0 && crash >= 0 && pipe2(pipe, O_CLOEXEC) == 0 &&
                    fcntl(pipe[0], F_SETFL, O_NONBLOCK) == 0;
    pid_t host = is_ready ? exec_host(spec, fds.socket, pipe, crash) : -1;
    if (host < 0) {
        refuse_for(fds.monitor, errno);
        return;
    }
    close(fds.socket);
    close(pipe[1]);
    redirect_streams_to_null();
    send_report(fds.monitor,
                REPORT(STARTED, .pid = (uint32_t)host, .is_wrapped = spec->wrapper != NULL),
                spec->sends_copy ? spec->image : -1);

    int status = await_host(host, fds.monitor, signals);
    struct exit_report report;
    uint8_t output[64 << 10];
    ssize_t left = read(pipe[0], output, sizeof output);
    if (exit_is_abnormal(status, crash))
        end_descendants();
    exit_report_init(&report, spec, status, crash);
    send_report(fds.monitor,
                REPORT(ENDED, .how = wire_text(report.how), .detail = wire_text(report.detail),
                       .backtrace = wire_text(report.backtrace),
                       .output = {left > 0 ? (size_t)left : 0, output}),
                -1);
}

void monitor_start(const struct launch_spec *spec, struct monitor_fds fds)
{
    pid_t child = fds.socket < 0 ? -1 : fork();
    if (child < 0)
        refuse_for(fds.monitor, fds.socket < 0 ? EMFILE : errno);
    if (child == 0) {
        monitor(spec, fds);
        _exit(EXIT_SUCCESS);
    }
}
