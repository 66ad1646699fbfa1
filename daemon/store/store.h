/*
 * The store holds one user's values. It is one sparse memfd, sealed against shrinking and mapped
 * once. So a value's contents are an offset that means the same to every process. Clients and hosts
 * map it twice, and take pointers for reading from a read-only mapping.
 *
 * A jemalloc arena hands out its addresses (arena.h), and the store itself reserves and counts the
 * pages (pages.h). All bookkeeping, locks and pointers are outside the memfd, so a client that
 * writes all over it spoils values but cannot crash the daemon.
 *
 * Any thread may call these, unless they say otherwise.
 */
#pragma once

#include "daemon/runtime/value/storage.h"
#include "daemon/store/sizes.h"

struct store;

enum {
    /* The pages that a store may hold beyond its capacity, since blocks do not end with a page. */
    STORE_SLACK = 512 << 10,
    /* A store takes at most one in so many parts of `ulimit -v`, since a client maps it twice. */
    STORE_ADDRESS_SHARE = 4,
};

/* Returns false if jemalloc lacks opt.cache_oblivious, whose padding the red zones need. */
bool store_is_supported(void);

/*
 * Makes a store. `capacity` bounds the bytes in use, and with STORE_SLACK the pages. The store gets
 * less if the process's resource limits leave no room for so much. Returns NULL with *error set.
 */
struct store *store_new(size_t capacity, unsigned node_count, struct error **error);

/* How pages are bound to one NUMA node. */
struct node_binding {
    struct error *(*bind)(const struct node_binding *binding, void *pages, size_t size);
    const void *context;
    unsigned index;
};

/*
 * Makes the arena for values with that `node`, whose addresses are bound to the NUMA node. It must
 * precede their first allocation. One thread at a time may call it.
 */
MUST_USE struct error *store_prepare_node(struct store *store, unsigned node,
                                          struct node_binding binding);

/* For a daemon that stops. From now on nothing is reused or wiped, so clients' data stays. */
void store_freeze(struct store *store);

/* No value may be left in the store. Accepts NULL. */
void store_free(struct store *store);

struct storage *store_storage(struct store *store);

/* The file that a client maps, and its size. The store keeps the descriptor. */
int store_fd(const struct store *store);
size_t store_span(const struct store *store);

size_t store_capacity(const struct store *store);

/* The bytes that count against the capacity, including reserved ones. */
size_t store_used(struct store *store);

/* The bytes of its pages that no reclaiming would free, less the slack. */
size_t store_pinned(struct store *store);

/* The bytes that Linux has given to its file. */
size_t store_resident(struct store *store);

/* The bytes of pages that credit may stand for. */
size_t store_page_room(struct store *store);

/* Has the pages that hold no value given back to Linux soon, if that is worth while. */
void store_trim(struct store *store);

/* Has only the stray pages (pages.h) given back soon, if there are any. */
void store_sweep(struct store *store);

/* Counts bytes as used without allocating them, if there is room, until they are refunded. */
bool store_reserve(struct store *store, size_t size);
void store_refund(struct store *store, size_t size);

/* Reserved bytes that this thread's next blocks come out of. */
extern _Thread_local size_t store_prepaid;
