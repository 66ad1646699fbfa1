/*
 * What a session leaves behind unnoticed: the errors that it never saw, and the jobs that its end
 * has canceled. They are logged, and the account keeps the records of the latest
 * LIMIT_UNSEEN_PER_USER such jobs, so that the user can still look them up.
 */
#pragma once

#include "daemon/runtime/job/job.h"

#include <glib.h>
#include <pthread.h>

struct unseen_records {
    pthread_mutex_t mutex;
    GQueue jobs; /* references to their outcomes, oldest first */
};

/* Logs and keeps what the owner has not seen. It is a closed session whose jobs have all ended. */
void unseen_report(struct unseen_records *records, struct owner *owner);

/* From any thread: drops the job's record. False if that is not kept here. */
bool unseen_forget(struct unseen_records *records, struct job *job);

void unseen_deinit(struct unseen_records *records);
