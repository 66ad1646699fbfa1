/* Doing for a fenced kernel what it asks of the daemon, as if it were a trusted one. */
#pragma once

#include "daemon/fence/host.h"

/* Where a job's buffer is now. */
struct view view_of_buffer(struct job *job, size_t index);

/* Makes sure that the job has a stay in the host. 0, -ENOMEM or -EOWNERDEAD. */
int host_keep(struct host *host, struct job *job);

/*
 * Serves a call that is a private copy. Its bytes are still in the lane, and `answer` is the
 * lane's. Returns false if the call makes no sense.
 */
bool call_serve_fenced(struct host *host, struct job *job, const struct lane_call *call,
                       const void *bytes, struct answer *answer);
