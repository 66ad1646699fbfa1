/* Seeded programs, which every rank also runs serially in its own memory. */
#include "tests/mpi/ranks.h"

#include "tests/mpi/blend.h"

#include <inttypes.h>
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
    unsigned holders; /* a bit for each rank that was sent this epoch */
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

static void need(struct cell *cell, int where)
{
    if (where != cell->owner && !(cell->holders & 1U << where) && !cell->code) {
        values_moved++;
        bytes_moved += cell->count * sizeof(uint64_t);
    }
    cell->holders |= 1U << where;
}

static void run_serially(struct recipe args, struct cell **used, size_t count, int where)
{
    uint64_t hash = args.seed;
    int code = 0;
    for (size_t i = 0; i + (args.writes == PHL_OVERWRITE) < count; i++) {
        need(used[i], where);
        hash = blend_in(hash, used[i]->words, used[i]->count);
        if (used[i]->code && code != -EDOM)
            code = used[i]->code;
    }
    if (!code && args.code == -EDOM && !failed_seed)
        failed_seed = args.seed;
    if (!args.writes)
        return;
    struct cell *out = used[count - 1];
    out->code = code ? code : args.code;
    out->holders = 0;
    out->count = blend_count(hash);
    blend_out(hash, out->words);
}

static void submit(uint64_t seed)
{
    static const uint32_t rights[] = {0, PHL_WRITE, PHL_OVERWRITE, PHL_OVERWRITE};
    static const int codes[50] = {-EDOM, -ECANCELED};
    struct recipe args = {.seed = seed, .code = codes[roll(50)]};
    args.writes = rights[roll(4)];
    struct cell *used[3];
    phl_access accesses[3];
    size_t count = 1 + roll(3);
    for (size_t i = 0, at = roll(VALUES); i < count; i++, at += 1 + roll(3)) {
        used[i] = &cells[at % VALUES];
        accesses[i] =
            phl_use(used[i]->value, args.writes && i + 1 == count ? args.writes : PHL_READ);
    }
    int where = used[args.writes ? count - 1 : 0]->owner;
    EQUAL(
        phl_mpi_submit(group, PHL_JOB(blend, PHL_ARGS(args), PHL_ACCESS_AT(accesses, count)), NULL),
        where);
    run_serially(args, used, count, where);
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
            need(cell, other);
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
