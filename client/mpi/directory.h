/*
 * The directory of shared values, which says which ranks have a copy of each value's current epoch.
 * Every rank keeps the whole directory and changes it in the same way, so the ranks agree on every
 * transfer without a message.
 */
#pragma once

#include "client/mpi/stale_check.h"

#include <glib.h>
#include <sys/queue.h>

struct shared {
    phl_value value;
    uint64_t id; /* the same on every rank */
    int owner;
    char *type;
    size_t rows, row_size;
    LIST_HEAD(, copy) copies;
};

struct copy {
    LIST_ENTRY(copy) of_value;
    GList of_rank;
    int rank;
    uint32_t modifier; /* of the readers that it serves: 0, PHL_MAYBE or PHL_RECOVER */

    /* The next two are set only on that rank. */
    phl_value value;
    phl_outcome delivery; /* with a modifier, that of its transfer */

    struct stale_check stale_check; /* only on the owner */
};

struct directory {
    phl_connection *connection;
    int ranks;
    GHashTable *values;
    GQueue *copies; /* for each rank, the least recently read first */

    /* The earliest step known to have read an old copy of a value of this rank, or 0, and where. */
    uint64_t stale_step;
    int stale_rank;
};

void directory_init(struct directory *directory, phl_connection *connection, int ranks);
void directory_deinit(struct directory *directory);

void directory_add(struct directory *directory, phl_value value, uint64_t id,
                   const phl_mpi_share_spec *spec);
void directory_remove(struct directory *directory, struct shared *shared);

/* NULL if the value is not shared. */
struct shared *directory_find(struct directory *directory, phl_value value);

/*
 * Returns the rank's copy and marks it as the most recently read, or returns NULL if it has none.
 */
struct copy *directory_read_copy(struct directory *directory, struct shared *shared, int rank,
                                 uint32_t modifier);

/* Records that the rank has a copy. The directory owns the result. */
struct copy *directory_add_copy(struct directory *directory, struct shared *shared, int rank,
                                uint32_t modifier);

/*
 * Checks all copies for stale reads, and sets `stale_step`. A copy is also checked when it is
 * dropped.
 */
void directory_check_stale(struct directory *directory);

void directory_drop_copies(struct directory *directory, struct shared *shared);

/* Drops the rank's least recently read copies until at most `limit` are left. */
void directory_trim(struct directory *directory, int rank, size_t limit);
