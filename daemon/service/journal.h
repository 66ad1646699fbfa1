/* Writes the log to systemd's journal, as entries with fields. */
#pragma once

#include "daemon/server/support/log.h"

#include <stdbool.h>

/* Whether standard error leads to the journal. */
bool journal_is_stderr(void);

log_journal journal_write;
