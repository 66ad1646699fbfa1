/*
 * Credit lets a client make values and outcomes through its ring, and still learn at the call that
 * there is no room. It is room that is charged to the user's store and budget in advance, and that
 * the client spends without asking. Before a user is refused anything, the unspent credit of all
 * their sessions is revoked.
 *
 * The client takes a record's cost out of a word in the shared memory before it writes the record.
 * The daemon adds to that word, and revokes what is left by exchanging it for zero. It keeps its
 * own count of what a session has reserved, which also covers the records that are not admitted
 * yet, and never refunds or spends more than that. The credit_source's lock guards all that is
 * here.
 */
#pragma once

#include "daemon/store/store.h"
#include "proto/ring.h"

#include <sys/queue.h>

/* The credit of all of one user's sessions. */
struct credit_pool {
    struct credit_source credit_source;
    struct store *store;
    struct charge units;         /* against the budget; the credit_source has the store's bytes */
    atomic_size_t counted;       /* how many of the store's bytes count in the total */
    LIST_HEAD(, credit) holders; /* those that may have some unspent */
};

struct credit {
    struct credit_pool *pool;
    _Atomic uint64_t *shared; /* NULL for a session that gets none */
    struct credit_amount reserved;
    bool is_holder;
    LIST_ENTRY(credit) link;
};

/* Makes the pool the credit_source of the store and its budget. */
void credit_pool_init(struct credit_pool *pool, struct store *store);

/* The bytes that count against the limits "store" and "memory", without the credit. */
struct usage {
    size_t store, memory;
};
struct usage credit_pool_usage(struct credit_pool *pool);

/* Tops the credit up. It is called when a session sends by socket what credit could pay for. */
void credit_grant(struct credit *credit);

/*
 * Makes this thread's charges to the store and the budget come out of `cost`. Returns false, and
 * does nothing, if the session has not reserved so much.
 */
bool credit_begin_spending(struct credit *credit, struct credit_amount cost);

/* Ends that, and refunds the part of the cost that was not needed. */
void credit_end_spending(struct credit *credit);

/* Refunds all of the session's credit. None of its records may be admitted afterwards. */
void credit_deinit(struct credit *credit);
