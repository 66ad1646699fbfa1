/*
 * The shared values, and which ranks have a copy of their current epoch. Every rank keeps the whole
 * ledger and changes it in the same way, so they agree on every transfer without a message.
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

    /* Only on that rank. */
    phl_value value;
    phl_outcome delivery; /* with a modifier, that of its transfer */

    struct audit audit; /* only on the owner */
};

struct ledger {
    phl_connection *connection;
    int ranks;
    GHashTable *values;
    GQueue *copies; /* for each rank, the least recently read first */

    /* The earliest step known to have read an old copy of a value of this rank, or 0, and where. */
    uint64_t stale_step;
    int stale_rank;
};

void ledger_init(struct ledger *ledger, phl_connection *connection, int ranks);
void ledger_deinit(struct ledger *ledger);

void ledger_add(struct ledger *ledger, phl_value value, uint64_t id,
                const phl_mpi_share_spec *spec);
void ledger_remove(struct ledger *ledger, struct shared *shared);

/* NULL if the value is not shared. */
struct shared *ledger_find(struct ledger *ledger, phl_value value);

/* The rank's copy, which now counts as the one that it read last, or NULL. */
struct copy *ledger_read_copy(struct ledger *ledger, struct shared *shared, int rank,
                              uint32_t modifier);
struct copy *ledger_add_copy(struct ledger *ledger, struct shared *shared, int rank,
                             uint32_t modifier);

/* Sets `stale_step` for the copies that are still kept. Dropping one does the same for it. */
void ledger_audit(struct ledger *ledger);

void ledger_drop_copies(struct ledger *ledger, struct shared *shared);

/* Drops the rank's least recently read copies until at most `limit` are left. */
void ledger_trim(struct ledger *ledger, int rank, size_t limit);
