/* phalansteryd: it runs the service, or only checks its settings. */
#include "daemon/host/launcher/terminal.h"
#include "daemon/runtime/thread/thread.h"
#include "daemon/service/configured_plugins.h"
#include "daemon/service/executors.h"
#include "daemon/service/journal.h"
#include "daemon/service/service.h"
#include "proto/standard_fds.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static int check_config(const struct command_line *line)
{
    struct error *error = NULL;
    struct config *config = command_line_configure(line, &error);
    if (config)
        error = configured_plugins_check(config->plugins);
    if (config && !error)
        error = executors_check(config);
    config_free(config);
    if (error) {
        log_failure(error);
        return EXIT_USAGE;
    }
    char path[LOG_ESCAPED_MAX];
    bool exists = access(line->config_path, F_OK) == 0;
    return printf("%s %s\n", log_escape(path, line->config_path),
                  exists ? "is valid" : "does not exist, so the defaults apply") < 0;
}

/* Each session takes two descriptors, and the soft limit is low for the sake of select() alone. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/*
 * Fills the descriptors 0 to 2. The ready descriptor is moved above them, since it will be closed.
 * If it is standard error, that stays open for the log.
 */
static void guard_standard_fds(struct command_line *line)
{
    if (line->ready_fd == STDERR_FILENO)
        line->ready_fd = dup(STDERR_FILENO);
    line->ready_fd = fd_lift(line->ready_fd);
    standard_fds_fill(O_CLOEXEC);
}

static int serve(const struct command_line *line)
{
    /* As a background process of a client's terminal, the daemon could not read that for it. */
    terminal_leave();
    /* With a ready descriptor, the terminal belongs to the program that has started this one. */
    if (isatty(STDERR_FILENO) && line->ready_fd < 0)
        log_route(NULL, LOG_INFO);
    thread_ignore_signal(SIGPIPE);
    /* These two are for trusted kernels. */
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    thread_limit_libraries();
    raise_descriptor_limit();
    return service_run(line);
}

int main(int argc, char **argv)
{
    if (journal_is_stderr())
        log_route(journal_write, LOG_WARNING);
    struct command_line line;
    int status = command_line_parse(&line, argc, argv);
    if (status < 0) {
        guard_standard_fds(&line);
        status = line.check_config ? check_config(&line) : serve(&line);
    }
    command_line_deinit(&line);
    return status;
}
