#include "tests/oracle/dice.h"

#include "tests/oracle/script.h"

#include <errno.h>

#define ONE_OF(dice, ...)                                                                          \
    ((const int[]){__VA_ARGS__}[dice_below(dice, G_N_ELEMENTS(((const int[]){__VA_ARGS__})))])

void dice_init(struct dice *dice, uint32_t seed)
{
    dice->source = g_rand_new_with_seed(seed);
    dice->mishaps = ONE_OF(dice, 0, 2, 5, 10, 20);
    dice->modifiers = ONE_OF(dice, 10, 30, 60);
    dice->laziness = ONE_OF(dice, 0, 10, 35);
    dice->fertility = ONE_OF(dice, 0, 15, 30, 70);
    dice->reads = ONE_OF(dice, 25, 45, 65);
    dice->plainness = ONE_OF(dice, 0, 30, 60, 90);
}

void dice_deinit(struct dice *dice)
{
    g_rand_free(dice->source);
}

int dice_below(struct dice *dice, int limit)
{
    return g_rand_int_range(dice->source, 0, limit);
}

bool dice_chance(struct dice *dice, int percent)
{
    return dice_below(dice, 100) < percent;
}

bool dice_mishap(struct dice *dice)
{
    return dice_chance(dice, dice->mishaps);
}

int dice_weighted(struct dice *dice, const int *weights, int count)
{
    int total = 0;
    for (int i = 0; i < count; i++)
        total += weights[i];
    int rest = dice_below(dice, total);
    int index = 0;
    while (index < count - 1 && rest >= weights[index])
        rest -= weights[index++];
    return index;
}

int dice_size(struct dice *dice)
{
    return dice_chance(dice, 88) ? ONE_OF(dice, 24, 24, 24, 48) : dice_below(dice, MAX_BYTES + 1);
}

int dice_code(struct dice *dice)
{
    return -1 - dice_below(dice, ERANGE);
}

uint32_t dice_mode(struct dice *dice, bool may_write)
{
    uint32_t mode = PHL_READ;
    if (may_write && !dice_chance(dice, dice->reads))
        mode = dice_chance(dice, 70) ? PHL_WRITE : PHL_OVERWRITE;
    if (dice_chance(dice, dice->modifiers))
        mode |= ONE_OF(dice, PHL_MAYBE, PHL_OR_CANCEL, PHL_RECOVER, PHL_RECOVER);
    return mode;
}
