/* Logs what is lost when a daemon stops without saving. Both follow server_end_jobs(). */
#pragma once

#include "daemon/server/session/server.h"

/* Logs the names, records and kept plugins, if there are any. `why` ends the sentence. */
void dropped_log_state(struct server *server, const char *why);

/* Logs the detached jobs that failed, or that another program canceled, if nobody has seen that. */
void dropped_log_errors(void);
