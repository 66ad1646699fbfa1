/* Requests about the trace, which belongs to one session at a time. */
#pragma once

#include "daemon/server/session/session.h"

/* Ends the trace of a session that is closing, if it has one. */
void tracing_forget_session(const struct session *session);
