/* phalansteryd's flags. They are kept, since they override the file again at each reload. */
#pragma once

#include "daemon/service/config.h"

enum {
    EXIT_USAGE = 2
};

struct command_line {
    char *config_path;
    bool config_is_named;
    bool check_config;
    bool is_private;                    /* it serves one `phalanstery with-daemon` */
    int ready_fd;                       /* or -1 */
    const char *keys[CONFIG_KEY_COUNT]; /* the value for each, or NULL */
    bool has_limit[LIMIT_COUNT];
    uint64_t limits[LIMIT_COUNT];
};

/* Returns the exit status, or -1 to go on. Deinitialise it either way. */
int command_line_parse(struct command_line *line, int argc, char **argv);
void command_line_deinit(struct command_line *line);

/*
 * Builds the settings from the defaults, the file, the environment and the flags, each of which
 * overrides those before it. Fails if the file is bad. The caller frees the result.
 */
struct config *command_line_configure(const struct command_line *line, struct error **error);
