/*
 * with-daemon: run a program beside a private daemon.
 *
 * The signals that would end this process are blocked from before the daemon starts until it
 * exits, and read from a descriptor, so that none can skip the cleaning up.
 */
#include "client/cli/command/command.h"
#include "client/cli/output/report.h"
#include "client/cli/with-daemon/private-daemon.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *workers, *scheduler, *limits, *config, *drain, *state_dir;

/* Each goes to the daemon as it is. */
static const struct flag flags[] = {
    {"workers", "N", "run N workers, not one for each usable core", &workers},
    {"scheduler", "pool|debug", "debug[:SEED] gives a repeatable serial order", &scheduler},
    {"limit", "LIMIT=N,...", "set limits, such as store=8G", &limits},
    {"config", "FILE", "read this configuration; by default none is read", &config},
    {"drain", "SECONDS", "wait so long for detached jobs; by default 30", &drain},
    {"state-dir", "DIR", "restore and save named values and records there", &state_dir},
    {0},
};

struct signals {
    int fd;
    sigset_t original_mask;
    bool has_interrupt; /* one has come that asks a program to end */
};

static char **daemon_options(void)
{
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    if (!config)
        g_strv_builder_add(options, "--config=/dev/null");
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (!*flag->value)
            continue;
        g_autofree char *option = g_strconcat("--", flag->name, "=", *flag->value, NULL);
        g_strv_builder_add(options, option);
    }
    return g_strv_builder_end(options);
}

/* A signal that is ignored, as under nohup, stays so. SIGPIPE is only kept from ending us. */
static int signals_catch(struct signals *signals)
{
    static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++) {
        struct sigaction action;
        if (sigaction(passed_on[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, passed_on[i]);
    }
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, exit codes would be discarded */
    sigaddset(&set, SIGCHLD);
    signals->fd = signalfd(-1, &set, SFD_CLOEXEC);
    if (signals->fd < 0)
        return report(CODE_REFUSED, "cannot catch signals: %s", strerror(errno));
    sigaddset(&set, SIGPIPE);
    sigprocmask(SIG_BLOCK, &set, &signals->original_mask);
    return CODE_SUCCESS;
}

static struct signalfd_siginfo signals_next(struct signals *signals)
{
    struct signalfd_siginfo info;
    if (read(signals->fd, &info, sizeof info) != sizeof info)
        info = (struct signalfd_siginfo){.ssi_signo = SIGCHLD}; /* look and try again */
    int number = (int)info.ssi_signo;
    signals->has_interrupt |=
        number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
    return info;
}

/* A signal that comes before the daemon listens means that the program never starts. */
static int await_daemon(struct private_daemon *daemon, struct signals *signals)
{
    struct pollfd events[] = {{.fd = signals->fd, .events = POLLIN},
                              {.fd = daemon->ready, .events = POLLIN}};
    while (TEMP_FAILURE_RETRY(poll(events, G_N_ELEMENTS(events), -1)) > 0 && events[0].revents) {
        int number = (int)signals_next(signals).ssi_signo;
        if (number != SIGCHLD)
            return CODE_SIGNAL_BASE + number;
    }
    return private_daemon_await(daemon);
}

static _Noreturn void exec_program(char **words, const char *socket, const sigset_t *mask)
{
    if (setenv("PHALANSTERY_SOCKET", socket, 1) == 0 && sigprocmask(SIG_SETMASK, mask, NULL) == 0)
        execvp(words[0], words);
    _exit(report_exec(words[0], errno));
}

/* The terminal sends Ctrl-C and Ctrl-\ to the whole process group. Once is enough. */
static bool program_got_it_too(pid_t program, const struct signalfd_siginfo *info)
{
    return (info->ssi_signo == SIGINT || info->ssi_signo == SIGQUIT) &&
           info->ssi_code == SI_KERNEL && getpgid(program) == getpgrp();
}

static int run_program(char **words, const char *socket, struct signals *signals)
{
    pid_t program = fork();
    if (program < 0)
        return report_exec(words[0], errno);
    if (program == 0)
        exec_program(words, socket, &signals->original_mask);

    int status = 0;
    while (waitpid(program, &status, WNOHANG) == 0) {
        struct signalfd_siginfo info = signals_next(signals);
        if (info.ssi_signo != SIGCHLD && !program_got_it_too(program, &info))
            kill(program, (int)info.ssi_signo);
    }
    return report_code_of_status(status);
}

/*
 * Drains the daemon, and returns the exit code given the program's. If the program succeeded, an
 * interrupt that came while it ran is ignored.
 */
static int await_jobs(struct private_daemon *daemon, struct signals *signals, int code)
{
    struct pollfd events[] = {{.fd = signals->fd, .events = POLLIN},
                              {.fd = daemon->ready, .events = POLLIN}};
    signals->has_interrupt &= code != CODE_SUCCESS;
    daemon->has_unsaved_work = state_dir;
    private_daemon_drain(daemon);
    for (bool goes_on = true, is_aborted = false; goes_on;) {
        if (signals->has_interrupt && is_aborted)
            break; /* it may hang, and private_daemon_stop() has a deadline */
        if (signals->has_interrupt)
            private_daemon_abort_drain(daemon);
        is_aborted |= signals->has_interrupt;
        signals->has_interrupt = false;
        TEMP_FAILURE_RETRY(poll(events, G_N_ELEMENTS(events), -1));
        if (events[0].revents)
            signals_next(signals);
        goes_on = !events[1].revents || private_daemon_read_status(daemon);
    }
    return code == CODE_SUCCESS && daemon->has_unsaved_work ? CODE_JOB_CANCELED : code;
}

static int with_daemon(char **operands)
{
    if (common.socket)
        return report(CODE_USAGE, "with-daemon makes its own socket, and takes no --socket");

    struct signals signals;
    int code = signals_catch(&signals);
    if (code)
        return code;

    g_auto(GStrv) options = daemon_options();
    struct private_daemon daemon;
    code = private_daemon_start(&daemon, (const char *const *)options);
    if (!code)
        code = await_daemon(&daemon, &signals);
    if (!code)
        code = await_jobs(&daemon, &signals, run_program(operands, daemon.socket, &signals));
    private_daemon_stop(&daemon);
    close(signals.fd);
    return code;
}

const struct command with_daemon_command = {
    .name = "with-daemon",
    .summary = "Run a command with a private daemon",
    .details =
        "Starts a daemon, runs COMMAND with PHALANSTERY_SOCKET set to its socket, waits\n"
        "for detached jobs, stops the daemon, and returns the command's exit code. In place\n"
        "of 0 it returns 3 if a job had to be canceled. --socket does not apply.\n\n"
        "Examples:\n"
        "  phalanstery with-daemon -- ./my-program input.dat\n"
        "  phalanstery with-daemon --scheduler debug:7 -- ./my-test\n"
        "  phalanstery with-daemon --workers 4 -- bash\n",
    .flags = flags,
    .operands = "-- COMMAND [ARGUMENT...]",
    .wraps_program = true,
    .run = with_daemon,
};
