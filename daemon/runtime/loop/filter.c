/*
 * Filter. A first pass calls the plugin's function, and keeps its answers as bits. That gives the
 * size of the output and each block's offset in it. A second pass copies.
 */
#include "daemon/runtime/loop/chunk.h"
#include "daemon/runtime/loop/kinds.h"
#include "daemon/runtime/loop/operand.h"
#include "daemon/runtime/loop/pass.h"

#include <endian.h>
#include <string.h>

enum {
    WORD_BITS = 64,
    STRIP = 4096, /* the most elements that the function is asked about at once */
};

struct slot {
    uint64_t count; /* the elements that its block keeps; later, those kept before it */
    uint64_t words[];
};

static struct slot *slot_at(const struct run *run, size_t block)
{
    return (struct slot *)(run->slots + block * run->slot_size);
}

static uint64_t pack_word(const bool *keep)
{
    uint64_t word = 0;
    for (size_t i = 0; i < WORD_BITS; i += 8) {
        uint64_t bytes;
        memcpy(&bytes, keep + i, sizeof bytes);
        /* The product gathers the low bits of the eight bytes in its top byte. */
        word |= le64toh(bytes) * UINT64_C(0x0102040810204080) >> 56 << i;
    }
    return word;
}

/* Records the function's answers for a strip, which lies in one block. */
static bool test_strip(struct run *run, phl_job *job, size_t first, size_t end)
{
    bool keep[STRIP];
    size_t word_count = groups_of(end - first, WORD_BITS);
    memset(keep, 0, word_count * WORD_BITS);
    for (size_t at = first, count; at < end; at += count) {
        count = chunk_length(run, at, end);
        if (!chunk_process(run, job, at, keep + (at - first), count))
            return false;
    }
    struct slot *slot = slot_at(run, first / run->block_length);
    uint64_t *words = slot->words + first % run->block_length / WORD_BITS;
    for (size_t i = 0; i < word_count; i++) {
        words[i] = pack_word(keep + i * WORD_BITS);
        slot->count += (uint64_t)__builtin_popcountll(words[i]);
    }
    return true;
}

static void test_blocks(struct run *run, phl_job *job, size_t first, size_t end)
{
    size_t length = smaller(run->block_length, STRIP);
    while (first < end && test_strip(run, job, first, smaller(first + length, end)))
        first += length;
}

/* Inlined for the usual sizes, where a copy is then one instruction. */
__attribute__((always_inline)) static inline void copy_block(const struct run *run, size_t first,
                                                             size_t end, size_t size)
{
    const struct operand in = run->operands[RUN_IN];
    const struct operand out = run->operands[RUN_OUT];
    const struct slot *slot = slot_at(run, first / run->block_length);
    size_t kept = run->kept;
    size_t to = slot->count;
    for (const uint64_t *words = slot->words; first < end; first += WORD_BITS) {
        for (uint64_t word = *words++; word; word &= word - 1) {
            size_t from = first + (size_t)__builtin_ctzll(word);
            if (from >= end || to >= kept)
                return;
            memcpy(operand_element(&out, to++, size), operand_element(&in, from, size), size);
        }
    }
}

static void copy_blocks(struct run *run, phl_job *job, size_t first, size_t end)
{
    (void)job;
    size_t size = run->loop->in_size;
    for (size_t stop; first < end; first = stop) {
        stop = smaller(first + run->block_length, end);
        if (size == 1)
            copy_block(run, first, stop, 1);
        else if (size == 4)
            copy_block(run, first, stop, 4);
        else if (size == 8)
            copy_block(run, first, stop, 8);
        else
            copy_block(run, first, stop, size);
    }
}

static phl_step return_result(struct run *run, phl_job *job)
{
    uint64_t kept = run->kept;
    run->stage = NULL;
    return phl_return(job, &kept, sizeof kept);
}

static phl_step compute_offsets(struct run *run, phl_job *job)
{
    for (size_t block = 0; block < run->block_count; block++) {
        struct slot *slot = slot_at(run, block);
        size_t count = smaller(slot->count, run->block_length);
        slot->count = run->kept;
        run->kept += count;
    }
    phl_step step = operands_make_output(run, job, run->kept, run->loop->in_size, 1);
    return step == PHL_DONE ? pass_begin(run, copy_blocks, run->block_length, NULL, return_result)
                            : step;
}

phl_step filter_begin(struct run *run, phl_job *job)
{
    size_t length = block_length_for(run->total);
    size_t slot_size = sizeof(struct slot) + groups_of(length, WORD_BITS) * sizeof(uint64_t);
    phl_step step = operands_make_slots(run, job, length, slot_size);
    return step == PHL_DONE ? pass_begin(run, test_blocks, length, run->loop->cost, compute_offsets)
                            : step;
}
