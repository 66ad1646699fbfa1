/* The daemon's life: it starts, reloads at SIGHUP, and drains and stops at SIGTERM or SIGINT. */
#pragma once

#include "daemon/service/command_line.h"

/* Returns the exit status, after logging any failure. */
int service_run(const struct command_line *line);
