/* What every process of the test does as a client. Whatever is wrong ends the process. */
#pragma once

#include "tests/faults/board.h"
#include "tests/faults/cell.h"

#include <phalanstery/client.h>

#include <glib.h>

/* Where the kernel "mix" runs. */
enum place {
    PLACE_SHARED, /* the kept plugin, which is fenced */
    PLACE_OWN,    /* a plugin of the session, fenced or trusted */
    PLACES,
};

struct client {
    struct board *board;
    _Atomic uint64_t *results; /* counts those that were right */
    GRand *random;
    phl_connection *connection;
    phl_kernel mix[PLACES];
};

__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);

/* Returns the result of a call to the library, which must not be negative. */
int must(int result, const char *call);
#define MUST(call) must(call, #call)

/* The first three fields are set. */
void client_connect(struct client *client, const char *socket, uint64_t flags);
void client_disconnect(struct client *client);

/* With PHL_KEEP this loads the shared plugin. Without, it finds that, and loads the client's own.
 */
void client_load(struct client *client, uint32_t flags);

static inline unsigned client_roll(struct client *client, int sides)
{
    return g_rand_int_range(client->random, 0, sides);
}

/* Lets a random moment pass, so that what follows finds the others anywhere. */
void client_dither(struct client *client);

struct mix_args client_mix_args(struct client *client);
phl_value client_new_cell(struct client *client, uint64_t stamp);

/* Maps the cell to see that it is whole. Returns 0, or the code of its epoch. */
int cell_read(phl_value cell, uint64_t *stamp);
