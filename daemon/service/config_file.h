/* phalansteryd.conf: where it is, and what its sections mean. */
#pragma once

#include "daemon/service/config.h"

/* Returns the system's path for root, and otherwise the user's own. The caller frees it. */
char *config_file_default(void);

/* Adds what the file says. An error reads "PATH:LINE: why". */
MUST_USE struct error *config_file_read(struct config *config, const char *path, bool optional);
