/* Seeded programs, which every rank also runs serially in its own memory. */
#include "tests/mpi/ranks.h"

#include "tests/mpi/blend.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    VALUES = 9,
    STEPS = 300,
};

struct cell {
    phl_value value;
    int owner;
    int code;
    unsigned holders; /* a bit for each rank and modifier for which this epoch was sent */
    size_t count;
    uint64_t words[WORDS_MAX];
};

static struct cell cells[VALUES];
static uint64_t dice, values_moved, bytes_moved, failed_seed;

static unsigned roll(unsigned sides)
{
    dice = blend_word(dice, 0);
    return (unsigned)(dice % sides);
}

static const uint32_t modifiers[] = {0, PHL_MAYBE, PHL_RECOVER};

/* Returns whether that reader gets the bytes. */
static bool need(struct cell *cell, int where, unsigned modifier)
{
    bool has_bytes = !cell->code || modifiers[modifier] == PHL_RECOVER;
    unsigned holder = 1U << (3 * (unsigned)where + modifier);
    if (where != cell->owner && !(cell->holders & holder) && has_bytes) {
        values_moved++;
        bytes_moved += cell->count * sizeof(uint64_t);
    }
    cell->holders |= holder;
    return has_bytes;
}

static void run_serially(struct recipe args, struct cell **used, const unsigned *modified,
                         size_t count, int where)
{
    uint64_t hash = args.seed;
    int code = 0;
    for (size_t i = 0; i + (args.writes == PHL_OVERWRITE) < count; i++) {
        bool has_bytes = need(used[i], where, modified[i]);
        hash = blend_in(hash, used[i]->words, has_bytes ? used[i]->count : 0);
        if (used[i]->code && !modified[i] && code != -EDOM)
            code = used[i]->code;
    }
    if (!code && args.code == -EDOM && !failed_seed)
        failed_seed = args.seed;
    if (!args.writes)
        return;
    struct cell *out = used[count - 1];
    out->code = code ? code : args.code;
    out->holders = 0;
    if (out->code)
        return;
    out->count = blend_count(hash);
    blend_out(hash, out->words);
}

static void submit(uint64_t seed)
{
    static const uint32_t rights[] = {0, PHL_WRITE, PHL_OVERWRITE, PHL_OVERWRITE};
    static const int codes[25] = {-EDOM, -ECANCELED};
    struct recipe args = {.seed = seed, .code = codes[roll(25)]};
    args.writes = rights[roll(4)];
    struct cell *used[3];
    phl_access accesses[3];
    unsigned modified[3];
    size_t count = 1 + roll(3);
    for (size_t i = 0, at = roll(VALUES); i < count; i++, at += 1 + roll(3)) {
        used[i] = &cells[at % VALUES];
        bool output = args.writes && i + 1 == count;
        modified[i] = output || roll(2) ? 0 : 1 + roll(2);
        accesses[i] =
            phl_use(used[i]->value, output ? args.writes : PHL_READ | modifiers[modified[i]]);
    }
    int where = used[args.writes ? count - 1 : 0]->owner;
    EQUAL(
        phl_mpi_submit(group, PHL_JOB(blend, PHL_ARGS(args), PHL_ACCESS_AT(accesses, count)), NULL),
        where);
    run_serially(args, used, modified, count, where);
}

static void compare(struct cell *cell, int where)
{
    uint64_t words[WORDS_MAX];
    size_t size = cell->count * sizeof *words;
    int here = where == PHL_MPI_ALL || where == rank;
    EQUAL(phl_mpi_get(group, cell->value, where, words, size),
          here && cell->code ? cell->code : here);
    if (here && !cell->code)
        EQUAL(memcmp(words, cell->words, size), 0);
    for (int other = 0; other < ranks; other++)
        if (where == PHL_MPI_ALL || where == other)
            (void)need(cell, other, 0);
}

static void step(uint64_t number)
{
    struct cell *cell = &cells[roll(VALUES)];
    unsigned kind = roll(20);
    if (kind == 0) {
        compare(cell, (int)roll((unsigned)ranks + 1) - 1);
    } else if (kind == 1) {
        OK(phl_mpi_drop_copies(group, cell->value));
        cell->holders = 0;
    } else {
        submit(number);
    }
}

/* $PHL_TEST_SEED gives other programs. */
static void run(void)
{
    const char *seed = getenv("PHL_TEST_SEED");
    dice = blend_word(seed ? strtoull(seed, NULL, 10) : 1, scene->window);
    values_moved = bytes_moved = failed_seed = 0;
    for (int i = 0; i < VALUES; i++)
        cells[i] = (struct cell){.value = shared_on(i % ranks, ""), .owner = i % ranks};
    for (uint64_t number = 1; number <= STEPS; number++)
        step(number);
    for (int i = 0; i < VALUES; i++)
        compare(&cells[i], PHL_MPI_ALL);

    EQUAL(phl_mpi_finish(group), failed_seed ? -EDOM : 0);
    char origin[64];
    (void)snprintf(origin, sizeof origin, "test.blend: seed %" PRIu64, failed_seed);
    SAYS(phl_mpi_last_error(), failed_seed ? origin : "");
    if (!scene->copies) {
        EQUAL(sum_of(counters().values_sent), values_moved);
        EQUAL(sum_of(counters().bytes_received), bytes_moved);
    }
}

const struct scene random_scenes[] = {
    {.name = "roomy", .run = run},
    {.name = "short_window", .run = run, .window = 3},
    {.name = "tightest", .run = run, .window = 1, .copies = 1},
    {0},
};
