/*
 * A connection's table of handles. A handle's bits are, from the top, the connection's index in the
 * registry, a generation and a slot. Entries never move, and the connection's lock guards them.
 */
#pragma once

#include "client/lib/base/error.h"
#include "proto/ring.h"

#include <stdbool.h>

enum {
    HANDLE_GENERATION_SHIFT = 24,
    HANDLE_CONNECTION_SHIFT = 52,
    HANDLE_GENERATION_MASK = (1 << (HANDLE_CONNECTION_SHIFT - HANDLE_GENERATION_SHIFT)) - 1,
    NO_SLOT = HANDLE_SLOT_MASK,
};

enum handle_kind {
    KIND_NONE, /* free, being freed, or kept only for its callbacks */
    KIND_KERNEL,
    KIND_VALUE,
    KIND_OUTCOME,
    KIND_BUFFER,
    KIND_FILE,
};

enum handle_flag {
    HANDLE_USED = 1 << 0,     /* its error was looked at, or the buffer was mapped */
    HANDLE_LEASE = 1 << 1,    /* a buffer or external that unfinished jobs may be waiting for */
    HANDLE_AWAITED = 1 << 2,  /* a thread may be asleep on it */
    HANDLE_FREED = 1 << 3,    /* an outcome that the program freed and the daemon still has */
    HANDLE_LOST = 1 << 4,     /* it was pending when the connection was lost */
    HANDLE_WRITES = 1 << 5,   /* a buffer that may be changed */
    HANDLE_ACQUIRED = 1 << 6, /* the outcome of an acquire */
    HANDLE_PLAIN = 1 << 7,    /* a value that is known to be no alias and no part */
};

struct handle {
    uint64_t bits;              /* while the slot is free, those of its next handle */
    struct callback *callbacks; /* those that are not ready to run yet, newest first */
    union {
        uint32_t next_free;
        uint32_t pins; /* callbacks that have not returned */
    };
    uint32_t calling; /* callbacks that are running */
    uint8_t kind;
    uint8_t flags;
};

struct handle_table {
    struct handle *entries;
    uint32_t used; /* slots that ever had a handle */
    uint32_t open; /* slots whose entries and outcomes are accessible */
    uint32_t capacity;
    void *mapping; /* holds the outcomes; made accessible as the table grows */
    struct outcome_slot *outcomes;
    uint32_t first_free;
    uint32_t registry_index;
    uint32_t first_generation;
};

/*
 * Sets up an empty table. `mapping` is PROT_NONE and ends in the array `outcomes`. The table makes
 * it accessible as needed, and the caller unmaps it. Returns 0 or a negative errno.
 */
int handle_table_init(struct handle_table *table, uint32_t capacity, void *mapping,
                      struct outcome_slot *outcomes);
void handle_table_deinit(struct handle_table *table);

/*
 * Returns a generation past all that this table has used. The next connection with this registry
 * index starts there, so that old handles stay stale.
 */
uint32_t handle_table_next_generation(const struct handle_table *table);

/* Puts a slot that never had a handle on the free list. Fails with -E2BIG at the limit. */
int handle_table_grow(struct handle_table *table);

/*
 * Sets the last error to say why these bits are no live handle of that kind. `table` is NULL if
 * they name no open connection.
 */
__attribute__((cold)) void handle_set_stale_error(const struct handle_table *table, uint64_t bits,
                                                  enum handle_kind kind);

static inline uint32_t handle_slot(uint64_t bits)
{
    return bits & HANDLE_SLOT_MASK;
}

static inline uint32_t handle_generation(uint64_t bits)
{
    return bits >> HANDLE_GENERATION_SHIFT & HANDLE_GENERATION_MASK;
}

static inline uint64_t handle_bits(uint32_t registry_index, uint32_t generation, uint32_t slot)
{
    return (uint64_t)registry_index << HANDLE_CONNECTION_SHIFT |
           (uint64_t)generation << HANDLE_GENERATION_SHIFT | slot;
}

/* Returns the entry of a handle that is known to be in the table. */
static inline struct handle *handle_at(const struct handle_table *table, uint64_t bits)
{
    return &table->entries[handle_slot(bits)];
}

static inline bool handle_in_table(const struct handle_table *table, uint64_t bits)
{
    return handle_slot(bits) < table->used && handle_at(table, bits)->bits == bits;
}

/*
 * Returns 0 for a live handle of that kind. Otherwise it sets the last error and returns -ESTALE.
 */
static inline int handle_check(const struct handle_table *table, uint64_t bits,
                               enum handle_kind kind)
{
    if (handle_in_table(table, bits) && handle_at(table, bits)->kind == kind)
        return 0;
    handle_set_stale_error(table, bits, kind);
    return -ESTALE;
}

static inline int handle_check_outcomes(const struct handle_table *table,
                                        const phl_outcome *outcomes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (handle_check(table, outcomes[i].bits, KIND_OUTCOME) < 0)
            return -ESTALE;
    return 0;
}

/* Allocates a handle and stores its bits. Returns 0 or a negative errno. */
static inline int handle_new(struct handle_table *table, enum handle_kind kind, uint64_t *bits)
{
    if (table->first_free == NO_SLOT) {
        int error = handle_table_grow(table);
        if (error < 0)
            return error;
    }
    struct handle *handle = &table->entries[table->first_free];
    table->first_free = handle->next_free;
    handle->pins = 0;
    handle->kind = kind;
    *bits = handle->bits;
    return 0;
}

/*
 * Frees the slot of a handle that the daemon does not have, or will have released before it sees
 * any later request. Accepts 0. A slot that has been through every generation is never used again,
 * because the table of outcomes may still show one of them as final.
 */
static inline void handle_free(struct handle_table *table, uint64_t bits)
{
    if (!bits)
        return;
    struct handle *handle = handle_at(table, bits);
    uint32_t generation = (handle_generation(bits) + 1) & HANDLE_GENERATION_MASK;
    handle->kind = KIND_NONE;
    handle->flags = 0;
    if (generation == table->first_generation)
        return;
    handle->bits = handle_bits(table->registry_index, generation, handle_slot(bits));
    handle->next_free = table->first_free;
    table->first_free = handle_slot(bits);
}
