/* Chores with jobs and their outcomes. */
#include "tests/faults/batch.h"
#include "tests/soak/chore.h"

#include <phalanstery/inspect.h>
#include <phalanstery/io.h>

#include <errno.h>

#define AGE_US UINT64_C(3600000000) /* what waits this long ends in some other way */

enum {
    MOMENT_US = 2000
};

void chore_graphs(struct client *client)
{
    struct batch batches[8];
    for (size_t i = 0; i < G_N_ELEMENTS(batches); i++)
        batch_submit(&batches[i], client, client_roll(client, PLACES));
    for (size_t i = 0; i < G_N_ELEMENTS(batches); i++)
        batch_judge(&batches[i]);
}

void chore_children(struct client *client)
{
    uint64_t leaves = client_roll(client, 200);
    expect_number(START(client, "soak.count", NUMBER(leaves)), leaves);
}

/* A tree that would never end, a job that waits for a timer, and one that has not started. */
void chore_cancels(struct client *client)
{
    phl_outcome tree = START(client, "soak.count", NUMBER(UINT64_C(1) << 40));
    phl_outcome dozing = START(client, "soak.doze", NUMBER(AGE_US));
    phl_outcome behind = START(client, "soak.count", NUMBER(1), PHL_AFTER(dozing));
    phl_outcome stopped;
    MUST(phl_stopped(tree, &stopped));
    EXPECT(MUST(phl_cancel(tree)) != PHL_AFTER_END);
    EXPECT(phl_cancel(behind) == PHL_BEFORE_START);
    EXPECT(MUST(phl_cancel(dozing)) != PHL_AFTER_END);
    expect_code(tree, -ECANCELED);
    expect_code(dozing, -ECANCELED);
    expect_code(behind, -ECANCELED);
    expect_code(stopped, 0);
}

void chore_failures(struct client *client)
{
    phl_value cell = client_new_cell(client, 1);
    phl_outcome first = START(client, "soak.refuse", NUMBER(EDOM), PHL_ACCESS(phl_write(cell)));
    expect_code(START(client, "std.noop", PHL_ACCESS(phl_read(cell))), -EDOM);
    expect_code(START(client, "std.noop", PHL_AFTER(first), PHL_FLAGS(PHL_RUN_ANYWAY)), 0);
    expect_code(START(client, "std.noop", PHL_EXECUTOR("nowhere")), -ENOENT);
    expect_code(first, -EDOM);
    MUST(phl_value_free(cell));
}

void chore_timeouts(struct client *client)
{
    int64_t soon = 1000 * (1 + (int64_t)client_roll(client, MOMENT_US));
    expect_code(START(client, "soak.doze", NUMBER(AGE_US), PHL_TIMEOUT(soon)), -ETIMEDOUT);
    expect_number(START(client, "soak.count", NUMBER(3), PHL_TIMEOUT(1000 * AGE_US)), 3);
}

static void note_state(phl_outcome outcome, int state, void *noted)
{
    (void)outcome;
    *(int *)noted = state;
}

void chore_timers(struct client *client)
{
    uint64_t delay = client_roll(client, MOMENT_US);
    phl_outcome dozing = START(client, "soak.doze", NUMBER(delay));
    phl_outcome timers[2];
    phl_outcome first;
    int state = PHL_PENDING;
    MUST(phl_timer(client->connection, 1000 * AGE_US, &timers[0]));
    MUST(phl_timer(client->connection, 1000 * (int64_t)delay, &timers[1]));
    MUST(phl_any(client->connection, timers, 2, &first));
    MUST(phl_notify(first, note_state, &state));
    EXPECT(phl_dispatch(client->connection, PHL_FOREVER) == 1 && state == PHL_DONE);
    expect_number(first, 1);
    expect_number(dozing, delay);
    MUST(phl_outcome_free(timers[0]));
    MUST(phl_outcome_free(timers[1]));
}

void chore_detached(struct client *client)
{
    uint64_t delay = client_roll(client, MOMENT_US);
    phl_outcome job =
        START(client, "soak.doze", NUMBER(delay), PHL_LABEL("detached"), PHL_FLAGS(PHL_DETACHED));
    phl_id id;
    phl_outcome stopped;
    phl_job_info *record;
    MUST(phl_outcome_id(job, &id));
    MUST(phl_stopped(job, &stopped));
    expect_number(job, delay);
    expect_code(stopped, 0);
    MUST(phl_job_info_get(client->connection, id, &record));
    EXPECT(record->state == PHL_DONE && strstr(record->log, "dozing"));
    phl_job_info_free(record);
    MUST(phl_forget(client->connection, id));
}

void chore_blocking(struct client *client)
{
    phl_outcome jobs[6];
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        jobs[i] = START(client, "soak.block", NUMBER(100 * i));
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        expect_number(jobs[i], 100 * i);
}
