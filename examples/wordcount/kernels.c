#include "examples/wordcount/counts.h"

#include <phalanstery/plugin.h>

#include <stdbool.h>

static bool is_space(uint8_t byte)
{
    return (byte == ' ') | ((uint8_t)(byte - '\t') <= '\r' - '\t');
}

/* Reads text and overwrites its counts. A word belongs to the chunk in which it starts. */
static phl_step count(phl_job *job)
{
    const struct chunk *chunk = phl_args(job);
    const uint8_t *text = phl_data(job, 0);
    struct counts found = {.bytes = chunk->length};
    bool after_space = is_space(chunk->previous);
    for (uint32_t i = 0; i < chunk->length; i++) {
        bool space = is_space(text[i]);
        found.lines += text[i] == '\n';
        found.words += after_space & !space;
        after_space = space;
    }
    *(struct counts *)phl_data(job, 1) = found;
    return PHL_DONE;
}

/* Reads counts and writes a total. It takes no lock, since writers of one value take turns. */
static phl_step add(phl_job *job)
{
    const struct counts *part = phl_data(job, 0);
    struct counts *total = phl_data(job, 1);
    total->lines += part->lines;
    total->words += part->words;
    total->bytes += part->bytes;
    return PHL_DONE;
}

PHL_PLUGIN("wordcount", PHL_KERNEL(count), PHL_KERNEL(add));
