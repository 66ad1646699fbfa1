/*
 * What a session leaves behind unnoticed: the errors that it never saw, and the jobs that its end
 * has canceled. They are logged, and their records stay with the user.
 */
#pragma once

#include "daemon/server/session.h"

/* On the event loop, for a closed session whose jobs have all ended. */
void unseen_report(struct session *session);

/* registry_forget(), which here drops such a record too. */
MUST_USE struct error *unseen_forget(struct job *job);
