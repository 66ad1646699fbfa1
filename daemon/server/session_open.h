/* The start of a session, and the events that have it served. */
#pragma once

#include "daemon/server/session/session.h"

/* On the event loop. Takes over the socket unless it fails. False without memory. */
bool session_open(struct server *server, struct account *account, int socket, pid_t pid);
