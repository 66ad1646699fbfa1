/* A host that a client is about to stop or kill. */
#pragma once

#include "tests/faults/batch.h"

struct quarry {
    pid_t pid;
    int pidfd;
    phl_outcome lingering; /* a job that has started there, and waits */
    struct batch batch;
    const char *cause; /* of its death, as its jobs' errors have it */
};

/* Starts "faults.linger" or "faults.hang", and returns its host. The second function ends the job.
 */
pid_t quarry_start(phl_connection *connection, const char *kernel, uint32_t flags,
                   phl_outcome *job);
void quarry_end(phl_outcome job);

/* Finds the host of the plugin that the client loaded last, and puts it to work. */
void quarry_corner(struct quarry *quarry, struct client *client, enum place place);

/* Detached jobs that have lost the shared host keep one of their own. This ends it, if it exists.
 */
void quarry_kill_detached_host(struct client *client);

/* For a random moment. One of the next two follows. */
void quarry_stop(const struct quarry *quarry);

/* Continues it, and checks that nothing has failed. */
void quarry_spare(const struct quarry *quarry);

void quarry_kill(struct quarry *quarry);

/* Kills the host's monitor, which takes the host along. */
void quarry_orphan(struct quarry *quarry);

/* After either kill. Checks that what had started there has failed, and that the next host works.
 */
void quarry_mourn(const struct quarry *quarry);
