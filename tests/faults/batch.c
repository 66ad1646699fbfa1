#include "tests/faults/batch.h"

#include <errno.h>
#include <inttypes.h>

void batch_submit(struct batch *batch, struct client *client, enum place place)
{
    *batch = (struct batch){
        .client = client,
        .place = place,
        .shared_kills = client->board->shared_kills,
        .jobs = 1 + client_roll(client, BATCH_JOBS_MAX),
    };
    phl_value *cells = batch->cells;
    uint64_t *stamps = batch->stamps;
    for (size_t i = 0; i < BATCH_CELLS; i++)
        cells[i] = client_new_cell(client, stamps[i] = g_rand_int(client->random));

    for (size_t i = 0; i < batch->jobs; i++) {
        size_t target = client_roll(client, BATCH_CELLS);
        size_t source = (target + 1 + client_roll(client, BATCH_CELLS - 1)) % BATCH_CELLS;
        struct mix_args args = client_mix_args(client);
        batch->results[i] = stamps[target] = stamp_mix(stamps[target], stamps[source], args.salt);
        MUST(phl_submit(client->connection,
                        PHL_JOB(client->mix[place], PHL_ARGS(args),
                                PHL_ACCESS(phl_write(cells[target]), phl_read(cells[source]))),
                        &batch->outcomes[i]));
    }
}

static bool may_have_lost_host(const struct batch *batch)
{
    if (batch->place == PLACE_OWN)
        return batch->doomed;
    return batch->shared_kills % 2 || batch->shared_kills != batch->client->board->shared_kills;
}

static void judge(const struct batch *batch, int code, uint64_t found, uint64_t expected)
{
    if (code == -EOWNERDEAD && may_have_lost_host(batch)) {
        batch->client->board->lost_with_host++;
        return;
    }
    must(code, "a job");
    if (found != expected)
        die("a stamp is %" PRIx64 " instead of %" PRIx64, found, expected);
    ++*batch->client->results;
}

void batch_judge(const struct batch *batch)
{
    for (size_t i = 0; i < batch->jobs; i++) {
        uint64_t found = 0;
        int code = phl_result(batch->outcomes[i], &found, sizeof found);
        judge(batch, code, found, batch->results[i]);
        MUST(phl_outcome_free(batch->outcomes[i]));
    }
    for (size_t i = 0; i < BATCH_CELLS; i++) {
        uint64_t found = 0;
        int code = cell_read(batch->cells[i], &found);
        judge(batch, code, found, batch->stamps[i]);
        MUST(phl_value_free(batch->cells[i]));
    }
}

void batch_check(struct client *client, enum place place)
{
    struct batch batch;
    batch_submit(&batch, client, place);
    batch_judge(&batch);
}
