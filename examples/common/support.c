#include "examples/common/support.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

__attribute__((format(printf, 1, 0))) static void print_complaint(const char *format,
                                                                  va_list values)
{
    char *message = g_strdup_vprintf(format, values);
    GString *line = g_string_new(NULL);
    char *text = g_utf8_make_valid(message, -1);
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_iscntrl(character))
            g_string_append_printf(line, "\\x%02x", character);
        else
            g_string_append_unichar(line, character);
    }
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, line->str);
    g_string_free(line, TRUE);
    g_free(text);
    g_free(message);
}

void complain(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_complaint(format, values);
    va_end(values);
}

void die(int status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_complaint(format, values);
    va_end(values);
    exit(status);
}

int must(int result)
{
    if (result < 0)
        die(EXIT_FAILURE, "%s", phl_last_error());
    return result;
}

void finish(phl_connection *connection)
{
    if (phl_finish(connection, PHL_FOREVER, NULL) != PHL_DONE)
        die(EXIT_FAILURE, "%s", phl_last_error());
}

void print(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int length = vprintf(format, values);
    va_end(values);
    if (length < 0 || fflush(stdout) != 0)
        die(EXIT_FAILURE, "standard output: %s", g_strerror(errno));
}

uint64_t parse_number(const char *name, const char *text, uint64_t min, uint64_t max)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, 10, min, max, &number, NULL))
        die(EXIT_USAGE, "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
            min, max, text);
    return number;
}

double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

char *beside_program(const char *relative)
{
    g_autofree char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        die(EXIT_FAILURE, "/proc/self/exe: %s", g_strerror(errno));
    g_autofree char *directory = g_path_get_dirname(program);
    return g_canonicalize_filename(relative, directory);
}

void load_kernels(phl_connection *connection, uint32_t flags)
{
    char *path = beside_program(".libs/kernels.so");
    int result = phl_plugin_load(connection, path, flags);
    free(path);
    must(result);
}

pid_t fork_child(void)
{
    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, no status would be kept */
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0)
        die(EXIT_FAILURE, "cannot start a process: %s", g_strerror(errno));
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent))
        _exit(EXIT_FAILURE);
    return child;
}

/* Waits for one of `children`, moves the last into its place and returns its status. */
static int reap_one(pid_t *children, size_t count)
{
    for (;;) {
        int status;
        pid_t ended = wait(&status);
        if (ended < 0 && errno != EINTR)
            die(EXIT_FAILURE, "cannot wait for a process: %s", g_strerror(errno));
        for (size_t i = 0; i < count; i++)
            if (children[i] == ended) {
                children[i] = children[count - 1];
                return status;
            }
    }
}

void join_children(pid_t *children, size_t count)
{
    int status = 0;
    while (count > 0 && status == 0)
        status = reap_one(children, count--);
    for (size_t i = 0; i < count; i++) {
        kill(children[i], SIGKILL);
        waitpid(children[i], NULL, 0);
    }
    if (WIFSIGNALED(status))
        die(EXIT_FAILURE, "a client process was ended by signal %d", WTERMSIG(status));
    if (status != 0)
        exit(EXIT_FAILURE); /* the child has said why */
}
