#include "daemon/host/launcher/exit_report.h"

#include "daemon/host/protocol/start.h"
#include "proto/launch.h"

#include <inttypes.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

static bool read_record(int crash, struct crash_record *record)
{
    if (pread(crash, record, sizeof *record, 0) != sizeof *record) {
        *record = (struct crash_record){0};
        return false;
    }
    record->violation[sizeof record->violation - 1] = '\0';
    return true;
}

bool exit_is_abnormal(int status, int crash)
{
    struct crash_record record;
    return status != 0 || read_record(crash, &record);
}

static void describe_status(struct exit_report *report, int signal, int status)
{
    if (!signal)
        (void)snprintf(report->how, sizeof report->how, "exited with status %d",
                       WEXITSTATUS(status));
    else if (sigabbrev_np(signal))
        (void)snprintf(report->how, sizeof report->how, "was killed by SIG%s (%s)",
                       sigabbrev_np(signal), sigdescr_np(signal));
    else
        (void)snprintf(report->how, sizeof report->how, "was killed by signal %d", signal);
}

/* Puts the output of phalanstery-backtrace into `text`, even if that fails or runs out of time. */
static void run_backtrace(const struct launch_spec *spec, int crash, char *text, size_t size)
{
    char program[PATH_MAX];
    char image[16];
    pid_t child;
    posix_spawn_file_actions_t actions;
    int out = memfd_create("phalanstery-backtrace", MFD_CLOEXEC);
    program_find(program, "phalanstery-backtrace", spec->own_path, "", "");
    (void)snprintf(image, sizeof image, "%d", spec->image);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, crash, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    if (spec->image >= 0)
        posix_spawn_file_actions_adddup2(&actions, spec->image, spec->image);
    /* The environment is empty, as the inherited one could name other libraries or a debuginfod. */
    if (out >= 0 && posix_spawn(&child, program, &actions, NULL,
                                (char *[]){program, image, (char *)spec->original, NULL},
                                (char *[]){NULL}) == 0)
        waitpid(child, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);
    ssize_t got = pread(out, text, size - 1, 0);
    text[got > 0 ? got : 0] = '\0';
    close(out);
}

void exit_report_init(struct exit_report *report, const struct launch_spec *spec, int status,
                      int crash)
{
    struct crash_record record;
    char text[sizeof report->backtrace] = "";
    char address[40] = "";
    if (read_record(crash, &record))
        run_backtrace(spec, crash, text, sizeof text);
    describe_status(report,
                    record.signal         ? record.signal
                    : WIFSIGNALED(status) ? WTERMSIG(status)
                                          : 0,
                    status);
    if (record.has_address)
        (void)snprintf(address, sizeof address, ", at address 0x%" PRIx64, record.address);

    char *frames = text;
    const char *location = strsep(&frames, "\n");
    (void)snprintf(report->detail, sizeof report->detail, "%s%s%.200s%s%s", address,
                   *location ? ", in " : "", location, *record.violation ? ": " : "",
                   record.violation);
    (void)snprintf(report->backtrace, sizeof report->backtrace, "%s", frames ? frames : "");
}
