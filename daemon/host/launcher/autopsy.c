#include "daemon/host/launcher/autopsy.h"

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

bool autopsy_is_accident(int status, int crash)
{
    struct crash_record record;
    return status != 0 || read_record(crash, &record);
}

static void describe_status(struct autopsy *found, int signal, int status)
{
    if (!signal)
        (void)snprintf(found->how, sizeof found->how, "exited with status %d", WEXITSTATUS(status));
    else if (sigabbrev_np(signal))
        (void)snprintf(found->how, sizeof found->how, "was killed by SIG%s (%s)",
                       sigabbrev_np(signal), sigdescr_np(signal));
    else
        (void)snprintf(found->how, sizeof found->how, "was killed by signal %d", signal);
}

/* Leaves what that program has written, even if it fails or runs out of time. */
static void run_backtrace(const struct recipe *recipe, int crash, char *text, size_t size)
{
    char program[PATH_MAX];
    char image[16];
    pid_t child;
    posix_spawn_file_actions_t actions;
    int out = memfd_create("phalanstery-backtrace", MFD_CLOEXEC);
    program_find(program, "phalanstery-backtrace", recipe->own_path, "", "");
    (void)snprintf(image, sizeof image, "%d", recipe->image);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, crash, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    if (recipe->image >= 0)
        posix_spawn_file_actions_adddup2(&actions, recipe->image, recipe->image);
    /* The program's environment could name other libraries, or a server of debug information. */
    if (out >= 0 && posix_spawn(&child, program, &actions, NULL,
                                (char *[]){program, image, (char *)recipe->original, NULL},
                                (char *[]){NULL}) == 0)
        waitpid(child, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);
    ssize_t got = pread(out, text, size - 1, 0);
    text[got > 0 ? got : 0] = '\0';
    close(out);
}

void autopsy_perform(struct autopsy *found, const struct recipe *recipe, int status, int crash)
{
    struct crash_record record;
    char text[sizeof found->backtrace] = "";
    char address[40] = "";
    if (read_record(crash, &record))
        run_backtrace(recipe, crash, text, sizeof text);
    describe_status(found,
                    record.signal         ? record.signal
                    : WIFSIGNALED(status) ? WTERMSIG(status)
                                          : 0,
                    status);
    if (record.has_address)
        (void)snprintf(address, sizeof address, ", at address 0x%" PRIx64, record.address);

    char *frames = text;
    const char *placement = strsep(&frames, "\n");
    (void)snprintf(found->detail, sizeof found->detail, "%s%s%.200s%s%s", address,
                   *placement ? ", in " : "", placement, *record.violation ? ": " : "",
                   record.violation);
    (void)snprintf(found->backtrace, sizeof found->backtrace, "%s", frames ? frames : "");
}
