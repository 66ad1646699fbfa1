/* phalansteryd's command line. */
#include "daemon/server/log.h"
#include "daemon/server/server.h"

#include <ctype.h>
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2,
    WORKERS_MAX = 4096,
};

static const char usage[] =
    "Usage: phalansteryd [OPTION...]\n"
    "Run jobs for other processes on one pool of workers and one store of values.\n"
    "\n"
    "  --socket PATH       where to listen; by default $" SOCKET_VARIABLE ", else\n"
    "                      $XDG_RUNTIME_DIR/phalanstery/socket, else " SYSTEM_SOCKET "\n"
    "  --workers N         how many workers; by default one for each usable core\n"
    "  --scheduler NAME    pool (the default), or debug[:SEED] for one step at a time\n"
    "                      in an order that the seed decides\n"
    "  --store-size BYTES  the most that one user's values may take, such as 512M or 8G;\n"
    "                      by default half of the machine's memory\n"
    "  --ready-fd N        write a newline to this descriptor once clients can connect\n"
    "  --help, --version\n";

/* Reads decimal digits alone. Returns what follows them, or NULL. */
static const char *parse_number(const char *text, uint64_t *number)
{
    char *rest;
    errno = 0;
    *number = strtoull(text, &rest, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? rest : NULL;
}

static bool parse_between(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
    const char *rest = parse_number(text, number);
    return rest && !*rest && *number >= least && *number <= most;
}

static bool parse_size(const char *text, size_t *size)
{
    static const char units[] = "KMGT";
    uint64_t number;
    const char *rest = parse_number(text, &number);
    const char *unit = rest && *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
    if (!rest || rest[unit != NULL] || number == 0 || number > SIZE_MAX >> shift)
        return false;
    *size = (size_t)number << shift;
    return true;
}

static bool parse_scheduler(const char *text, struct server_options *options)
{
    static const char seeded[] = "debug:";
    options->debug = strcmp(text, "pool") != 0;
    options->seed = 0;
    return !options->debug || strcmp(text, "debug") == 0 ||
           (strncmp(text, seeded, sizeof seeded - 1) == 0 &&
            parse_between(text + sizeof seeded - 1, 0, UINT64_MAX, &options->seed));
}

/* Returns what the option expects if `text` is not that, and otherwise NULL. */
static const char *set_option(struct server_options *options, int letter, const char *text)
{
    uint64_t number;
    switch (letter) {
    case 's':
        options->socket = text;
        return *text ? NULL : "a path";
    case 'w':
        if (!parse_between(text, 1, WORKERS_MAX, &number))
            return "a number from 1 to 4096";
        options->workers = (unsigned)number;
        return NULL;
    case 'c':
        return parse_scheduler(text, options) ? NULL : "pool, debug or debug:SEED";
    case 'z':
        return parse_size(text, &options->store_size) ? NULL : "a size such as 4096, 512M or 8G";
    default:
        if (!parse_between(text, 0, INT_MAX, &number) || fcntl((int)number, F_GETFD) < 0)
            return "an open descriptor";
        options->ready_fd = (int)number;
        return NULL;
    }
}

/* Returns the exit status, or -1 to go on. */
static int parse_options(int argc, char **argv, struct server_options *options)
{
    static const struct option known[] = {
        {"socket", required_argument, NULL, 's'},     {"workers", required_argument, NULL, 'w'},
        {"scheduler", required_argument, NULL, 'c'},  {"ready-fd", required_argument, NULL, 'r'},
        {"store-size", required_argument, NULL, 'z'}, {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},          {0},
    };
    int letter;
    int index = 0;
    for (int at = optind; (letter = getopt_long(argc, argv, "+:", known, &index)) >= 0;
         at = optind) {
        if (letter == 'h' || letter == 'v')
            return fputs(letter == 'h' ? usage : "phalansteryd " PACKAGE_VERSION "\n", stdout) < 0;
        if (letter == ':' || letter == '?') {
            log_line("%s %s; see --help", argv[at], letter == ':' ? "needs a value" : "is unknown");
            return EXIT_USAGE;
        }
        const char *expected = set_option(options, letter, optarg);
        if (expected) {
            log_line("--%s takes %s, not \"%s\"", known[index].name, expected, optarg);
            return EXIT_USAGE;
        }
    }
    if (optind == argc)
        return -1;
    log_line("unexpected argument \"%s\"; see --help", argv[optind]);
    return EXIT_USAGE;
}

/* Also makes the folder of a default socket. If that fails, so does listening, which says why. */
static const char *default_socket(char path[PATH_MAX])
{
    const char *chosen = getenv(SOCKET_VARIABLE);
    if (chosen && *chosen)
        return chosen;
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    if (runtime && *runtime)
        (void)snprintf(path, PATH_MAX, USER_SOCKET_FORMAT, runtime);
    else
        (void)snprintf(path, PATH_MAX, SYSTEM_SOCKET);
    char folder[PATH_MAX];
    mkdir(dirname(memcpy(folder, path, strlen(path) + 1)), 0755);
    return path;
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

int main(int argc, char **argv)
{
    struct server_options options = {
        .store_size = (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)sysconf(_SC_PAGESIZE),
        .ready_fd = -1,
    };
    int status = parse_options(argc, argv, &options);
    if (status >= 0)
        return status;
    char path[PATH_MAX];
    if (!options.socket)
        options.socket = default_socket(path);
    (void)signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    return server_run(&options);
}
