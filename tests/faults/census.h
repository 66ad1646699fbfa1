/* Counts all that a client can leave behind in the daemon. */
#pragma once

#include <phalanstery/inspect.h>

#include <stdio.h>

enum tally {
    TALLY_SESSIONS,
    TALLY_JOBS,
    TALLY_RECORDS,
    TALLY_VALUES,
    TALLY_STORE_BYTES,
    TALLY_MEMORY,
    TALLY_PLUGINS,
    TALLY_DESCRIPTORS,
    TALLY_MAPPINGS, /* of the memory of sessions and hosts */
    TALLY_HOSTS,
    TALLY_CHILDREN, /* of this process, once it has reaped those that have ended */
    TALLIES,
};

struct census {
    uint64_t counts[TALLIES];
};

/* It first forgets the detached jobs that have ended, since their records are meant to stay. */
struct census census_take(phl_connection *connection);

void census_print(const struct census *census, const char *title, FILE *stream);
