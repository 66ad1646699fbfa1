/* Kills a host while a job is in a chosen state of its way through it. */
#pragma once

#include "tests/faults/client.h"

enum moment {
    MOMENT_QUEUED,
    MOMENT_ADMITTED,
    MOMENT_STARTED,
    MOMENT_WITH_CHILDREN,
    MOMENT_AFTER_KERNEL,
    MOMENT_ENDED,
    MOMENT_COMPLETED,
    MOMENT_REVOKED,
    MOMENT_INTERRUPTED,
    MOMENT_RETURNED,
    MOMENTS,
};

struct ambushes {
    unsigned laid;
    unsigned hits[MOMENTS]; /* by what the host's memory showed at the kill */
    bool are_forbidden;     /* the system does not let the test trace a host */
};

/* Aims at each moment in turn, in a session and a host of its own. The daemon is a child. */
void ambush_lay(struct ambushes *ambushes, struct client *referee, const char *socket);

/* Prints the hits. With `needs_all` it fails if a moment has none. */
void ambush_report(const struct ambushes *ambushes, bool needs_all);
