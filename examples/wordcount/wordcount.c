/*
 * Prints the newlines, words and bytes of the files together. A word is a maximal run of bytes
 * other than ASCII white space. As for wc, "-" or no file at all means standard input, and a file
 * that cannot be read gets a complaint and the exit status 1 while the others still count.
 *
 * The files are dealt out to several processes. Each is a client with its own connection, finds
 * the total by its name, and adds into it. None of them touches the text: the daemon reads a file
 * piece by piece into a few values in turn, and a reduce counts each while the next are read.
 */
#include "examples/common/support.h"
#include "examples/wordcount/counter.h"
#include "examples/wordcount/counts.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define USAGE "usage: wordcount [-p PROCESSES] [FILE...]"

enum {
    DEFAULT_PROCESSES = 4,
    MAX_PROCESSES = 256,
};

static struct {
    char *const *paths;
    size_t *readers; /* which process reads each file */
    size_t file_count;
    size_t process_count;
} plan;

static phl_connection *connection;
static char total_name[64];

/* Two paths may lead to one pipe or one position, so one process reads all of those, in order. */
static size_t reader_of(size_t file)
{
    const char *path = plan.paths[file];
    struct stat status;
    if (!is_standard_input(path))
        return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? file % plan.process_count : 0;
    if (fstat(STDIN_FILENO, &status) < 0) /* then the connection would take its number */
        die(EXIT_FAILURE, "%s: %s", path, strerror(errno));
    return 0;
}

static void make_plan(int argc, char **argv)
{
    static char dash[] = "-";
    static char *const no_files[] = {dash};
    plan.process_count = DEFAULT_PROCESSES;
    for (int option; (option = getopt(argc, argv, ":p:")) != -1;) {
        if (option != 'p')
            die(EXIT_USAGE, USAGE);
        plan.process_count = parse_number("PROCESSES", optarg, 1, MAX_PROCESSES);
    }
    plan.paths = optind < argc ? argv + optind : no_files;
    plan.file_count = optind < argc ? (size_t)(argc - optind) : 1;
    if (plan.process_count > plan.file_count)
        plan.process_count = plan.file_count;

    plan.readers = calloc(plan.file_count, sizeof *plan.readers);
    if (!plan.readers)
        die(EXIT_FAILURE, "out of memory");
    for (size_t i = 0; i < plan.file_count; i++)
        plan.readers[i] = reader_of(i);
}

static phl_value create_total(void)
{
    snprintf(total_name, sizeof total_name, "wordcount.%d.%.9f", getpid(), seconds());
    phl_value_spec spec = {
        .size = sizeof spec,
        .name = total_name,
        .data_size = sizeof(struct total),
        .flags = PHL_CONSTRUCTED | PHL_EXCLUSIVE,
    };
    phl_value total;
    must(phl_value_create(connection, &spec, &total));
    return total;
}

/* Also runs at exit, where it is harmless the second time and gets -ECHILD in a child. */
static void unlink_total(void)
{
    if (connection)
        phl_value_unlink(connection, total_name);
}

static void run_child(size_t process, int opening, const sigset_t *signals)
{
    sigprocmask(SIG_SETMASK, signals, NULL);
    struct counter counter;
    counter_init(&counter, total_name);
    close(opening);
    for (size_t i = 0; i < plan.file_count; i++)
        if (plan.readers[i] == process)
            counter_add_file(&counter, plan.paths[i]);
    counter_deinit(&counter);
    exit(EXIT_SUCCESS);
}

/* Returns when each child has opened the total or has ended, either of which closes the pipe. */
static void start_children(pid_t *children, const sigset_t *signals)
{
    int opening[2];
    if (pipe(opening) < 0)
        die(EXIT_FAILURE, "cannot make a pipe: %s", strerror(errno));
    for (size_t i = 0; i < plan.process_count; i++) {
        children[i] = fork_child();
        if (children[i] == 0)
            run_child(i, opening[1], signals);
    }
    close(opening[1]);
    char byte;
    if (read(opening[0], &byte, 1) < 0)
        die(EXIT_FAILURE, "cannot read a pipe: %s", strerror(errno));
    close(opening[0]);
}

int main(int argc, char **argv)
{
    make_plan(argc, argv);
    must(phl_connect(NULL, &connection));

    /* A name outlives its creator. This one goes as soon as it can, and signals wait until then. */
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual);
    phl_value total = create_total();
    atexit(unlink_total);
    pid_t children[MAX_PROCESSES];
    start_children(children, &usual);
    unlink_total();
    sigprocmask(SIG_SETMASK, &usual, NULL);

    join_children(children, plan.process_count);
    struct total found;
    must(phl_value_get(total, &found, sizeof found));
    struct counts counts = found.counts;
    print("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", counts.lines, counts.words, counts.bytes);
    phl_disconnect(connection);
    connection = NULL;
    return found.unread_files > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
