/* The log as entries with fields in systemd's journal. */
#pragma once

#include "daemon/server/support/log.h"

#include <stdbool.h>

/* Whether standard error leads there. */
bool journal_is_stderr(void);

log_journal journal_write;
