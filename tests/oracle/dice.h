/* The generator's randomness. Each program gets a temper of its own, so that programs differ. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The rates are percentages. */
struct dice {
    GRand *source;
    int mishaps;   /* failures, refusals and misuse */
    int modifiers; /* maybe, or-cancel and recover */
    int laziness;
    int fertility; /* jobs with children */
    int reads;
    int plainness; /* jobs on the kernel without a cleanup hook */
};

void dice_init(struct dice *dice, uint32_t seed);
void dice_deinit(struct dice *dice);

int dice_below(struct dice *dice, int limit);
bool dice_chance(struct dice *dice, int percent);
bool dice_mishap(struct dice *dice);

/* An index, each as likely as its weight. */
int dice_weighted(struct dice *dice, const int *weights, int count);

/* Of a value. A few sizes are common, so that those of two values often agree. */
int dice_size(struct dice *dice);

/* A negative errno other than -ECANCELED. */
int dice_code(struct dice *dice);

/* Any valid mode but a lazy one. */
uint32_t dice_mode(struct dice *dice, bool may_write);
