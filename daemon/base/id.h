/* Ids of outcomes. They are handed out in blocks, so that taking one touches nothing shared. */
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

/* All zeros is an empty block. The ids from one block, refills included, only rise. */
struct id_block {
    phl_id next, end;
};

/* Sets the first id. The daemon passes the time in nanoseconds, which outruns any earlier run. */
void ids_start_at(phl_id first);

/* The first of so many ids in a row. */
phl_id ids_claim(uint64_t count);

/* For a host, before it has threads: blocks come from this function, and not from ids_claim(). */
void ids_come_from(phl_id (*claim_block)(void));

/* Adds the new ids to `taken`. */
void id_block_refill(struct id_block *block, struct id_filter *taken);
void id_block_refill_for_members(struct id_block *block);

/* For what a client makes. `taken` comes to hold every id from that block. */
static inline phl_id id_take(struct id_block *block, struct id_filter *taken)
{
    if (unlikely(block->next == block->end))
        id_block_refill(block, taken);
    return block->next++;
}

/* For what a kernel makes: a member of its job's scope. */
static inline phl_id id_take_for_member(struct id_block *block)
{
    if (unlikely(block->next == block->end))
        id_block_refill_for_members(block);
    return block->next++;
}

/* False if id_take_for_member() has not returned it in this process. */
bool id_may_be_members(phl_id id);
