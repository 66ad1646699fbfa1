#include "examples/wordcount/counts.h"

#include <phalanstery/parallel.h>

#include <string.h>

enum {
    STRIP = 128, /* a fixed length, with counts that fit a byte, is what vectorises best */
};

static uint8_t is_space(uint8_t byte)
{
    return (byte == ' ') | ((uint8_t)(byte - '\t') <= '\r' - '\t');
}

/* It looks at the byte before the strip too. */
static inline void count_strip(const uint8_t *text, struct counts *counts)
{
    const uint8_t *before = text - 1;
    uint8_t lines = 0;
    uint8_t words = 0;
    for (size_t i = 0; i < STRIP; i++) {
        lines += text[i] == '\n';
        words += is_space(before[i]) & !is_space(text[i]);
    }
    counts->lines += lines;
    counts->words += words;
}

static int count(phl_chunk *chunk, const uint8_t *text, struct tally *tally, size_t length)
{
    (void)chunk;
    if (length == 0)
        return 0;
    struct counts counts = {text[0] == '\n', !is_space(text[0]), length};
    size_t at = 1;
    for (; length - at >= STRIP; at += STRIP)
        count_strip(text + at, &counts);
    uint8_t rest[1 + STRIP];
    memset(rest, ' ', sizeof rest);
    memcpy(rest, text + at - 1, 1 + length - at);
    count_strip(rest + 1, &counts);
    *tally = (struct tally){counts, !is_space(text[0]), !is_space(text[length - 1])};
    return 0;
}

static void add_counts(struct counts *total, const struct counts *part)
{
    total->lines += part->lines;
    total->words += part->words;
    total->bytes += part->bytes;
}

/* A word that spans the two pieces has been counted on both sides. */
static int join(phl_chunk *chunk, struct tally *left, const struct tally *right)
{
    (void)chunk;
    if (left->counts.bytes == 0) {
        *left = *right;
    } else if (right->counts.bytes > 0) {
        add_counts(&left->counts, &right->counts);
        left->counts.words -= left->ends_in_word & right->starts_in_word;
        left->ends_in_word = right->ends_in_word;
    }
    return 0;
}
PHL_REDUCE(count, uint8_t, struct tally, join);

/* Reads the tally of a piece and writes that of its file. Writers take turns, in their order. */
static phl_step append(phl_job *job)
{
    join(NULL, phl_data(job, 1), phl_data(job, 0));
    return PHL_DONE;
}

/* Moves the tally of a file into the total. Its argument says whether all of the file was read. */
static phl_step settle(phl_job *job)
{
    const bool *is_whole = phl_args(job);
    struct tally *file = phl_data(job, 0);
    struct total *total = phl_data(job, 1);
    add_counts(&total->counts, &file->counts);
    total->unread_files += !*is_whole;
    *file = (struct tally){0};
    return PHL_DONE;
}

PHL_PLUGIN("wordcount", PHL_LOOP(count), PHL_KERNEL(append), PHL_KERNEL(settle));
