#include "daemon/service/command_line.h"

#include "daemon/server/support/log.h"
#include "daemon/server/support/settings.h"
#include "daemon/service/config_file.h"
#include "proto/address.h"

#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USAGE                                                                                      \
    "Usage: phalansteryd [OPTION...]\n"                                                            \
    "Run jobs for other processes on one pool of workers and one store of values.\n"               \
    "\n"                                                                                           \
    "  --config FILE       the settings, which options override; /dev/null for none, and by\n"     \
    "                      default %s\n"                                                           \
    "  --check-config      say whether the settings are good, and exit\n"                          \
    "  --socket PATH       where to listen; by default $" SOCKET_VARIABLE ", else\n"               \
    "                      $XDG_RUNTIME_DIR/phalanstery/socket, else " SYSTEM_SOCKET "\n"          \
    "  --state-dir DIR     where named values, records and kept plugins are saved at a stop;\n"    \
    "                      by default they are dropped\n"                                          \
    "  --workers N         how many workers; by default auto, one for each usable core\n"          \
    "  --scheduler NAME    pool (the default), or debug[:SEED] for one step at a time\n"           \
    "                      in an order that the seed decides\n"                                    \
    "  --blocking-threads N\n"                                                                     \
    "                      how many blocking steps each user may have at once; by default 16\n"    \
    "  --socket-mode MODE  who may connect, in octal; by default 600, the daemon's user alone\n"   \
    "  --limit NAME=VALUE  set a limit, such as store=8G; `phalanstery limits` lists them\n"       \
    "  --long-step SECONDS log and show a step that runs for longer; by default 10\n"              \
    "  --grace SECONDS     how long a fenced kernel may ignore a timeout or a forced cancel\n"     \
    "                      before its host is killed; by default 5\n"                              \
    "  --start-timeout SECONDS\n"                                                                  \
    "                      how long a fenced plugin may take to load; by default 60\n"             \
    "  --drain SECONDS     how long jobs may go on once the daemon is told to stop;\n"             \
    "                      by default 30\n"                                                        \
    "  --ready-fd N        write a newline to this descriptor once clients can connect\n"          \
    "  --help, --version\n"                                                                        \
    "\n"                                                                                           \
    "SIGHUP reloads the settings. SIGTERM or SIGINT stops the daemon, and a second one ends the "  \
    "drain.\n"

/* Lower numbers are the indexes of config_keys, and the characters that getopt returns. */
enum flag {
    FLAG_CONFIG = 256,
    FLAG_CHECK_CONFIG,
    FLAG_LIMIT,
    FLAG_READY_FD,
    FLAG_PRIVATE,
    FLAG_HELP,
    FLAG_VERSION,
};

static const struct option other_flags[] = {
    {"config", required_argument, NULL, FLAG_CONFIG},
    {"check-config", no_argument, NULL, FLAG_CHECK_CONFIG},
    {"limit", required_argument, NULL, FLAG_LIMIT},
    {"ready-fd", required_argument, NULL, FLAG_READY_FD},
    {"private", no_argument, NULL, FLAG_PRIVATE}, /* only for with-daemon, and so not documented */
    {"help", no_argument, NULL, FLAG_HELP},
    {"version", no_argument, NULL, FLAG_VERSION},
    {0},
};

/* Takes NAME=VALUE, or several with commas between them. */
static struct error *take_limits(struct command_line *line, const char *text)
{
    g_auto(GStrv) settings = g_strsplit(text, ",", -1);
    if (!*settings)
        return error_new(-EINVAL, "it takes NAME=VALUE, such as store=8G");
    for (char **setting = settings; *setting; setting++) {
        char *equals = strchrnul(*setting, '=');
        const char *amount = equals + (*equals != '\0');
        enum limit limit;
        uint64_t value;
        *equals = '\0';
        struct error *error = parse_limit(*setting, amount, &limit, &value);
        if (error)
            return error;
        line->has_limit[limit] = true;
        line->limits[limit] = value;
    }
    return NULL;
}

static bool key_accepts(const struct config_key *key, const char *text)
{
    struct config *trial = config_new();
    bool good = key->set(trial, text);
    config_free(trial);
    return good;
}

/* Returns what the flag expects if `text` is not that, and otherwise NULL. */
static const char *take_flag(struct command_line *line, int flag, const char *text)
{
    uint64_t number;
    switch (flag) {
    case FLAG_CONFIG:
        g_free(line->config_path);
        line->config_path = g_strdup(text);
        line->config_is_named = true;
        return *text ? NULL : "a path";
    case FLAG_CHECK_CONFIG:
        line->check_config = true;
        return NULL;
    case FLAG_PRIVATE:
        line->is_private = true;
        return NULL;
    case FLAG_READY_FD:
        if (!parse_between(text, 0, INT_MAX, &number) || fcntl((int)number, F_GETFD) < 0)
            return "an open descriptor";
        line->ready_fd = (int)number;
        return NULL;
    default:
        line->keys[flag] = text;
        return key_accepts(&config_keys[flag], text) ? NULL : config_keys[flag].expected;
    }
}

static int print_usage(void)
{
    char shown[LOG_ESCAPED_MAX];
    g_autofree char *path = config_file_default();
    return printf(USAGE, log_escape(shown, path)) < 0;
}

static int take_flags(struct command_line *line, int argc, char **argv, const struct option *known)
{
    int flag;
    int index = 0;
    for (int at = optind; (flag = getopt_long(argc, argv, "+:", known, &index)) >= 0; at = optind) {
        /* An abbreviation would change its meaning when a later version adds an option. */
        if (flag != ':' && flag != '?' && strcspn(argv[at] + 2, "=") != strlen(known[index].name))
            flag = '?';
        if (flag == FLAG_HELP)
            return print_usage();
        if (flag == FLAG_VERSION)
            return puts("phalansteryd " PACKAGE_VERSION) < 0;
        if (flag == ':' || flag == '?') {
            log_error("%s %s; see --help", argv[at], flag == ':' ? "needs a value" : "is unknown");
            return EXIT_USAGE;
        }
        struct error *error = flag == FLAG_LIMIT ? take_limits(line, optarg) : NULL;
        if (error) {
            log_failure(error_prefix(error, "--limit: "));
            return EXIT_USAGE;
        }
        const char *expected = flag == FLAG_LIMIT ? NULL : take_flag(line, flag, optarg);
        if (expected) {
            log_error("--%s takes %s, not \"%s\"", known[index].name, expected, optarg);
            return EXIT_USAGE;
        }
    }
    if (optind == argc)
        return -1;
    log_error("unexpected argument \"%s\"; see --help", argv[optind]);
    return EXIT_USAGE;
}

int command_line_parse(struct command_line *line, int argc, char **argv)
{
    struct option known[CONFIG_KEY_COUNT + G_N_ELEMENTS(other_flags)];
    for (int i = 0; i < CONFIG_KEY_COUNT; i++)
        known[i] = (struct option){config_keys[i].name, required_argument, NULL, i};
    memcpy(known + CONFIG_KEY_COUNT, other_flags, sizeof other_flags);
    *line = (struct command_line){.ready_fd = -1};
    int status = take_flags(line, argc, argv, known);
    if (status < 0 && !line->config_is_named)
        line->config_path = config_file_default();
    return status;
}

void command_line_deinit(struct command_line *line)
{
    g_free(line->config_path);
}

struct config *command_line_configure(const struct command_line *line, struct error **error)
{
    struct config *config = config_new();
    struct error *failure = config_file_read(config, line->config_path, !line->config_is_named);
    if (failure) {
        config_free(config);
        return error_set(error, failure);
    }
    if (line->is_private) /* a directory in the file is the service's */
        g_clear_pointer(&config->state_dir, g_free);
    const char *socket = getenv(SOCKET_VARIABLE);
    if (socket && *socket)
        config_key_find("socket")->set(config, socket);
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        if (line->keys[i])
            config_keys[i].set(config, line->keys[i]);
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (line->has_limit[limit])
            config->limits[limit] = line->limits[limit];
    return config;
}
