/* Keeps victims and a healthy client at work on a daemon, and deals faults to the victims. */
#pragma once

#include "tests/faults/ambush.h"
#include "tests/faults/client.h"
#include "tests/faults/healthy.h"

struct arena {
    const char *socket;
    unsigned workers;
    struct client referee; /* has no plugin of its own */

    struct healthy healthy;
    pid_t victims[VICTIMS];
    phl_value commons, held;
    struct ambushes ambushes;
};

/* The first two fields are set. The caller is a subreaper. */
void arena_open(struct arena *arena);

/* Kills the victims, and drops the names and the handles. */
void arena_close(struct arena *arena);

/* Deals one fault, checks what must follow from it, and has the healthy client prove itself. */
enum fate arena_strike(struct arena *arena, enum fault fault);
