#include "client/cli/trace/recording.h"

#include "client/cli/command/command.h"
#include "client/cli/command/interrupt.h"
#include "client/cli/command/parse.h"
#include "client/cli/output/report.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    IDLE_MS = 10,    /* between two reads while there is nothing to read */
    GRACE_MS = 1000, /* for a command to obey a Ctrl-C that it got from the terminal */
};

int recording_parse(struct recording *recording, const char *seconds, char **command)
{
    *recording = (struct recording){
        .length = PHL_FOREVER, .command = *command ? command : NULL, .child_fd = -1};
    if (seconds && *command)
        return report(CODE_USAGE, "--for and a command exclude each other");
    return seconds ? parse_seconds("--for", seconds, &recording->length) : CODE_SUCCESS;
}

static int start_command(struct recording *recording)
{
    g_auto(GStrv) environment = g_get_environ();
    if (common.socket)
        environment = g_environ_setenv(environment, "PHALANSTERY_SOCKET", common.socket, TRUE);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the exit code would be discarded */

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (recording->owns_stdout)
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child;
    char **words = recording->command;
    int error = posix_spawnp(&child, words[0], &actions, NULL, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return report_exec(words[0], error);

    recording->child = child;
    recording->child_fd = pidfd_open(child, 0);
    if (recording->child_fd < 0)
        return report(CODE_REFUSED, "cannot watch %s: %s", words[0], strerror(errno));
    return CODE_SUCCESS;
}

static uint64_t now(void)
{
    return (uint64_t)g_get_monotonic_time() * 1000;
}

int recording_start(struct recording *recording, phl_connection *connection)
{
    recording->began = now();
    int error = phl_trace_start(connection, recording->flags);
    if (error)
        return report_call(error);
    interrupt_catch();
    if (recording->command)
        return start_command(recording);
    if (recording->length == PHL_FOREVER)
        report(CODE_SUCCESS, "recording until Ctrl-C");
    return CODE_SUCCESS;
}

static int read_page(phl_connection *connection, page_consumer *consume, void *context, bool *empty)
{
    phl_trace_page *page;
    int error = phl_trace_read(connection, &page);
    if (error)
        return report_call(error);
    *empty = !page->step_count && !page->job_count;
    int code = consume(page, context);
    phl_trace_page_free(page);
    return code;
}

int recording_run(struct recording *recording, phl_connection *connection, page_consumer *consume,
                  void *context)
{
    uint64_t start = now();
    bool empty = false;
    int code = CODE_SUCCESS;
    for (bool over = false; !over;) {
        code = read_page(connection, consume, context, &empty);
        over = code || interrupt_sleep(recording->child_fd, empty ? PHL_MS(IDLE_MS) : 0) ||
               interrupt_caught() ||
               (recording->length >= 0 && now() - start >= (uint64_t)recording->length);
    }

    int error = code ? 0 : phl_trace_stop(connection);
    recording->elapsed = now() - recording->began;
    if (error)
        return report_call(error);
    for (empty = false; !code && !empty;)
        code = read_page(connection, consume, context, &empty);
    return code;
}

/* A terminal sends Ctrl-C to the command too, and a second one might cut its cleaning up short. */
static void pass_signal_on(const struct recording *recording)
{
    struct pollfd ended = {.fd = recording->child_fd, .events = POLLIN};
    if (interrupt_caught() && poll(&ended, 1, interrupt_caught() == SIGINT ? GRACE_MS : 0) <= 0)
        kill(recording->child, interrupt_caught());
}

int recording_finish(struct recording *recording, int code)
{
    if (!recording->child)
        return code;
    if (recording->child_fd >= 0) {
        interrupt_sleep(recording->child_fd, PHL_FOREVER);
        pass_signal_on(recording);
        close(recording->child_fd);
    }
    int status = 0;
    waitpid(recording->child, &status, 0);
    return code ? code : report_code_of_status(status);
}
