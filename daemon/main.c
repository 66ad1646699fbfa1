/* phalansteryd's command line. */
#include "daemon/host/host.h"
#include "daemon/host/protocol.h"
#include "daemon/server/log.h"
#include "daemon/server/server.h"
#include "daemon/server/settings.h"

#include <fcntl.h>
#include <getopt.h>
#include <glib.h>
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
    "  --socket-mode MODE  who may connect, in octal; by default 600, the daemon's user alone\n"
    "  --limit NAME=VALUE  set a limit, such as store=8G; `phalanstery limits` lists them\n"
    "  --long-step SECONDS log and show a step that runs for longer; by default 10\n"
    "  --grace SECONDS     how long a fenced kernel may ignore a timeout or a forced cancel\n"
    "                      before its host is killed; by default 5\n"
    "  --start-timeout SECONDS\n"
    "                      how long a fenced plugin may take to load; by default 60\n"
    "  --drain 0           cancel all jobs as soon as the daemon is told to stop\n"
    "  --config /dev/null  read no configuration file\n"
    "  --ready-fd N        write a newline to this descriptor once clients can connect\n"
    "  --help, --version\n";

static bool parse_mode(const char *text, mode_t *mode)
{
    size_t digits = strspn(text, "01234567");
    *mode = (mode_t)strtoul(text, NULL, 8);
    return digits >= 3 && digits <= 4 && !text[digits] && *mode <= 0777;
}

/* Takes NAME=VALUE, or several with commas between them. Logs what is wrong. */
static bool set_limits(const char *text)
{
    g_auto(GStrv) settings = g_strsplit(text, ",", -1);
    char why[SETTING_WHY_MAX] = "it takes NAME=VALUE, such as store=8G";
    bool good = *settings;
    for (char **setting = settings; good && *setting; setting++) {
        char *equals = strchrnul(*setting, '=');
        const char *amount = equals + (*equals != '\0');
        enum limit limit;
        uint64_t value;
        *equals = '\0';
        good = parse_limit(*setting, amount, &limit, &value, why);
        if (good)
            limit_set(limit, value);
    }
    if (!good)
        log_line("--limit: %s", why);
    return good;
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
    case 'l':
        return parse_seconds(text, &options->long_step) ? NULL : seconds_expected;
    case 'g':
        return parse_seconds(text, &options->patience.grace) ? NULL : seconds_expected;
    case 't':
        return parse_seconds(text, &options->patience.start) ? NULL : seconds_expected;
    case 'd':
        return strcmp(text, "0") == 0 ? NULL : "0";
    case 'f':
        return strcmp(text, "/dev/null") == 0 ? NULL : "/dev/null";
    case 'm':
        return parse_mode(text, &options->socket_mode) ? NULL : "an octal mode such as 660";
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
        {"socket", required_argument, NULL, 's'},
        {"workers", required_argument, NULL, 'w'},
        {"scheduler", required_argument, NULL, 'c'},
        {"ready-fd", required_argument, NULL, 'r'},
        {"limit", required_argument, NULL, 'L'},
        {"socket-mode", required_argument, NULL, 'm'},
        {"long-step", required_argument, NULL, 'l'},
        {"grace", required_argument, NULL, 'g'},
        {"start-timeout", required_argument, NULL, 't'},
        {"drain", required_argument, NULL, 'd'},
        {"config", required_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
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
        if (letter == 'L' && !set_limits(optarg))
            return EXIT_USAGE;
        const char *expected = letter == 'L' ? NULL : set_option(options, letter, optarg);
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
    if (argc == 1 && strcmp(argv[0], HOST_PROGRAM) == 0)
        host_main();
    struct server_options options = server_defaults;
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
