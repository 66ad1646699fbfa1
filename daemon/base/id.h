/*
 * Ids of outcomes. They are handed out in blocks, so that taking one touches nothing shared.
 *
 * What a client makes gets its id from a block of its owner. Each owner and each slab has a filter
 * of such blocks, which lets a search skip most slabs. What a kernel makes (children, promises and
 * timers) gets its id from a block of its thread, and is in no filter. Those blocks come from
 * ranges of their own, so a search can tell when it must look at every object.
 */
#pragma once

#include "daemon/base/hints.h"

#include <phalanstery/job.h>

#include <stdbool.h>

enum {
    BLOCK_IDS = 4096,
    ID_FILTER_WORDS = 8,
};

/* A Bloom filter of ids, in which those of one block share a bit. All zeros is empty. */
struct id_filter {
    uint64_t words[ID_FILTER_WORDS];
};

static inline size_t id_filter_word(phl_id id)
{
    return id / BLOCK_IDS / 64 % ID_FILTER_WORDS;
}

static inline unsigned id_filter_shift(phl_id id)
{
    return id / BLOCK_IDS % 64;
}

static inline void id_filter_add(struct id_filter *filter, phl_id id)
{
    filter->words[id_filter_word(id)] |= UINT64_C(1) << id_filter_shift(id);
}

/* What is left of a block. All zeros is empty. Its ids only rise, also across refills. */
struct id_block {
    phl_id next, end;
};

/* Sets the first id. The daemon passes the time in nanoseconds, so no earlier run has used it. */
void ids_start_at(phl_id first);

/* Claims `count` consecutive ids, and returns the first. */
phl_id ids_claim(uint64_t count);

/* Makes blocks come from `claim_block`. A host calls this before it has threads. */
void ids_come_from(phl_id (*claim_block)(void));

/* The slow paths of id_take() and id_take_for_kernel(). */
void id_block_refill(struct id_block *block, struct id_filter *taken);
void id_block_refill_for_kernel(struct id_block *block);

/* Takes an id for an outcome that a client makes. `taken` gets every id that `block` hands out. */
static inline phl_id id_take(struct id_block *block, struct id_filter *taken)
{
    if (unlikely(block->next == block->end))
        id_block_refill(block, taken);
    return block->next++;
}

/* Takes an id for an outcome that a kernel makes. */
static inline phl_id id_take_for_kernel(struct id_block *block)
{
    if (unlikely(block->next == block->end))
        id_block_refill_for_kernel(block);
    return block->next++;
}

/* Returns false only if id_take_for_kernel() has never returned this id in this process. */
bool id_may_be_members(phl_id id);
