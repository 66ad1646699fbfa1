/* One user's values: a sparse memfd that a jemalloc arena manages from outside. */
#pragma once

#include "daemon/runtime/value/storage.h"
#include "daemon/store/sizes.h"

struct store;

enum {
    /* The pages that a store may hold beyond its capacity, since blocks do not end with a page. */
    STORE_SLACK = 512 << 10,
    /* Of `ulimit -v`. A client or a host under the same limit maps the store twice. */
    STORE_ADDRESS_SHARE = 4,
};

/* False if jemalloc runs without opt.cache_oblivious, which leaves no room for red zones. */
bool store_is_supported(void);

/*
 * `capacity` bounds the bytes in use, and with the slack the pages. The store gets less if the
 * process's resource limits leave no room for so much. */
struct store *store_new(size_t capacity, unsigned node_count, struct error **error);

/* How pages are bound to one NUMA node. */
struct node_binding {
    struct error *(*bind)(const struct node_binding *binding, void *pages, size_t size);
    const void *context;
    unsigned index;
};

/* On one thread, before a value with that `node` allocates. */
MUST_USE struct error *store_prepare_node(struct store *store, unsigned node,
                                          struct node_binding binding);

/*
 * For a daemon that stops: nothing is reused or wiped, so what clients have mapped stays as it is.
 */
void store_freeze(struct store *store);

/* No value is left. Accepts NULL. */
void store_free(struct store *store);

struct storage *store_storage(struct store *store);

/* What a client maps. The store keeps the descriptor. */
int store_fd(const struct store *store);
size_t store_span(const struct store *store);

size_t store_capacity(const struct store *store);

/* With what is reserved. */
size_t store_used(struct store *store);

/* The bytes of its pages that no reclaiming would free, less the slack. */
size_t store_pinned(struct store *store);

/* The bytes that Linux has given to its file. */
size_t store_resident(struct store *store);

/* The bytes of pages that credit may stand for. */
size_t store_page_room(struct store *store);

/* Has the pages that hold no value given back soon, if that is worth while. */
void store_trim(struct store *store);

/* The same for only those that a process has made by touching holes. */
void store_sweep(struct store *store);

/* Counts bytes as used without allocating them, if there is room, until they are refunded. */
bool store_reserve(struct store *store, size_t size);
void store_refund(struct store *store, size_t size);

/* Reserved bytes that this thread's next blocks come out of. */
extern _Thread_local size_t store_prepaid;
