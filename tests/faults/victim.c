#include "tests/faults/victim.h"

#include "tests/faults/batch.h"
#include "tests/faults/mishap.h"

#include <errno.h>

enum {
    TILES = 4,
    BLOCKED_JOBS = 8,
};

/* All of it stays pending until `gate` is completed. */
struct clutter {
    phl_outcome gate, all, watch, detached;
    phl_value cell, other, alias, whole, tiles[TILES];
    phl_buffer queued;
};

static void submit_blocked(struct client *client, const struct clutter *clutter, uint32_t flags,
                           phl_outcome *outcome)
{
    struct mix_args args = client_mix_args(client);
    MUST(phl_submit(client->connection,
                    PHL_JOB(client->mix[client_roll(client, PLACES)], PHL_ARGS(args),
                            PHL_ACCESS(phl_write(clutter->cell), phl_read(clutter->other)),
                            PHL_AFTER(clutter->gate), PHL_LABEL("clutter"), PHL_FLAGS(flags),
                            PHL_TIMEOUT(client_roll(client, 2) ? PHL_MS(1) : PHL_MS(600000)),
                            PHL_PRIORITY((int)client_roll(client, 3) - 1)),
                    outcome));
}

static void clutter_make(struct client *client, struct clutter *clutter)
{
    phl_connection *connection = client->connection;
    MUST(phl_external_new(connection, &clutter->gate));
    clutter->cell = client_new_cell(client, 1);
    clutter->other = client_new_cell(client, 2);
    for (unsigned count = client_roll(client, BLOCKED_JOBS); count > 0; count--)
        submit_blocked(client, clutter, client_roll(client, 2) ? PHL_RUN_ANYWAY : 0, NULL);
    submit_blocked(client, clutter, PHL_DETACHED, &clutter->detached);
    MUST(phl_acquire(clutter->cell, PHL_WRITE, &clutter->queued, NULL));
    MUST(phl_value_alias(clutter->other, 0, sizeof(uint64_t), PHL_READ, &clutter->alias));
    MUST(phl_value_from(connection, NULL, 64, &clutter->whole));
    MUST(phl_value_tile(clutter->whole, 8, 8, 4, 4, clutter->tiles, TILES, NULL));
    MUST(phl_value_assign(clutter->tiles[0], clutter->cell, NULL));
    MUST(phl_watch(connection, "nothing", PHL_NEXT, &clutter->watch));
    MUST(phl_all(connection, (phl_outcome[]){clutter->watch, clutter->detached}, 2, &clutter->all));
}

static void clutter_clear(struct client *client, const struct clutter *clutter)
{
    if (client_roll(client, 2))
        MUST(phl_external_done(clutter->gate, NULL, 0));
    MUST(phl_outcome_free(clutter->gate));
    MUST(phl_buffer_release(clutter->queued));
    phl_id id;
    phl_outcome stopped;
    MUST(phl_outcome_id(clutter->detached, &id));
    MUST(phl_stopped(clutter->detached, &stopped));
    MUST(phl_wait(stopped, PHL_FOREVER));
    MUST(phl_forget(client->connection, id));
    const phl_outcome outcomes[] = {stopped, clutter->all, clutter->watch, clutter->detached};
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++)
        MUST(phl_outcome_free(outcomes[i]));
    const phl_value values[] = {clutter->cell, clutter->other, clutter->alias, clutter->whole};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        MUST(phl_value_free(values[i]));
    for (size_t i = 0; i < TILES; i++)
        MUST(phl_value_free(clutter->tiles[i]));
}

/* Others fall while they write the commons. That may fail a reader, which never sees it torn. */
static void share(struct client *client)
{
    phl_value commons;
    phl_value news;
    MUST(phl_value_open(client->connection, NAME_COMMONS, &commons, NULL));
    MUST(phl_value_open(client->connection, NAME_NEWS, &news, NULL));
    uint64_t words[CELL_WORDS_MAX];
    cell_fill(words, 0, CELL_WORDS_MAX, g_rand_int(client->random));
    if (client_roll(client, 2))
        MUST(phl_value_set(commons, words, sizeof words));
    for (unsigned count = 1 + client_roll(client, 4); count > 0; count--) {
        struct mix_args args = client_mix_args(client);
        MUST(phl_submit(client->connection,
                        PHL_JOB(client->mix[client_roll(client, PLACES)], PHL_ARGS(args),
                                PHL_ACCESS(phl_write(commons), phl_read(news))),
                        NULL));
    }
    int error = cell_read(commons, words);
    if (error != -EOWNERDEAD && error != -ECANCELED)
        must(error, "reading the commons");
    MUST(cell_read(news, words));
    MUST(phl_value_free(commons));
    MUST(phl_value_free(news));
}

static void join(struct client *client, const char *socket, bool rings, bool fenced)
{
    client_connect(client, socket, rings ? 0 : PHL_SOCKET_ONLY);
    client_load(client, fenced ? 0 : PHL_TRUSTED);
}

void victim_run(struct board *board, struct seat *seat, const char *socket, uint32_t seed)
{
    struct client client = {
        board, &board->victims_results, g_rand_new_with_seed(seed), NULL, {{0}}};
    bool rings = client_roll(&client, 4) != 0;
    bool fenced = client_roll(&client, 3) != 0;
    join(&client, socket, rings, fenced);
    for (;;) {
        struct clutter clutter;
        clutter_make(&client, &clutter);
        for (unsigned moves = client_roll(&client, 8); moves > 0; moves--) {
            enum fault fault = atomic_exchange(&seat->order, FAULT_NONE);
            bool lacks_rings = !rings && (fault == FAULT_RING_NOISE || fault == FAULT_TABLE_NOISE);
            bool lacks_host = !fenced && (fault == FAULT_OWN_HOST || fault == FAULT_OWN_LAUNCHER);
            if (lacks_rings || lacks_host) {
                rings |= lacks_rings;
                fenced |= lacks_host;
                client_disconnect(&client);
                join(&client, socket, rings, fenced);
                clutter_make(&client, &clutter);
            }
            if (fault != FAULT_NONE)
                mishap_meet(&client, seat, fault);
            else if (client_roll(&client, 3))
                batch_check(&client, client_roll(&client, PLACES));
            else
                share(&client);
        }
        clutter_clear(&client, &clutter);
    }
}
