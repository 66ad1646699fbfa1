/*
 * What a session leaves behind unnoticed: the errors that it never saw, and the jobs that its end
 * has canceled. They are logged, and their records stay with the user.
 */
#pragma once

#include "daemon/server/session.h"

/* On the event loop, for a closed session whose jobs have all ended. */
void unseen_report(struct session *session);

/* From any thread that has a reference to the job. Drops such a record, or returns false. */
bool unseen_forget(struct outcome *job);
