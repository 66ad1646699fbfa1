/*
 * Credit lets a client make values and outcomes through its ring, and still hear of a limit at the
 * call. It is room that is charged to the user's store and budget in advance.
 *
 * The client takes a record's cost out of a word in the shared memory before it writes the record.
 * The daemon adds to that word, and revokes what is left by exchanging it for zero. It keeps its
 * own count of what a session has reserved, which also covers the records that are not admitted
 * yet, and never refunds or spends more than that. The creditor's lock guards all that is here.
 */
#pragma once

#include "daemon/store/store.h"
#include "proto/ring.h"

#include <sys/queue.h>

/* The credit of all of one user's sessions. */
struct credit_pool {
    struct creditor creditor;
    struct store *store;
    struct charge units;         /* against the budget; the creditor has the store's bytes */
    atomic_size_t counted;       /* of those bytes, in the total */
    LIST_HEAD(, credit) holders; /* those that may have some unspent */
};

struct credit {
    struct credit_pool *pool;
    _Atomic uint64_t *shared; /* NULL for a session that gets none */
    struct credit_amount reserved;
    bool is_holder;
    LIST_ENTRY(credit) link;
};

/* Makes the pool the creditor of the store and its budget. */
void credit_pool_init(struct credit_pool *pool, struct store *store);

/* The bytes that count against the two limits, without the credit. */
struct usage {
    size_t store, memory;
};
struct usage credit_pool_usage(struct credit_pool *pool);

/* For a session that has sent by socket what credit would have paid for. */
void credit_grant(struct credit *credit);

/*
 * Between these two, this thread's charges to the store and the budget come out of `cost`. The
 * first returns false if the session has not reserved so much. The second refunds what was not
 * needed.
 */
bool credit_begin_spending(struct credit *credit, struct credit_amount cost);
void credit_end_spending(struct credit *credit);

/* Refunds all. No record of the session is admitted afterwards. */
void credit_deinit(struct credit *credit);
