/* The end of a round, at which all ranks come to one verdict. */
#include "client/mpi/base/collective.h"
#include "client/mpi/group.h"

/* The ranks report the error with the lowest number. That of a failed job is the job's step. */
#define ORDER_BROKEN 0
#define ORDER_OTHER (ORDER_NONE - 1)

/* Waits for all ranks. Returns whether they all leave, or all stay. */
static bool meet(phl_mpi_group *group, bool leaving)
{
    engine_close_round(&group->engine);
    backlog_await(&group->backlog, 1);
    for (enum lane lane = 0; lane < LANES; lane++)
        engine_await(&group->engine, lane, 1);
    int other = collective_find_other(group->communicator, leaving);
    if (other >= 0)
        (void)engine_break(&group->engine, fault_at(leaving ? group->rank : other, -EPROTO,
                                                    "it frees the group while others go on"));
    return other < 0;
}

static void compare_programs(phl_mpi_group *group)
{
    int other = collective_find_other(group->communicator, group->position.print);
    if (other >= 0)
        (void)engine_break(&group->engine,
                           fault_at(group->rank, -EPROTO,
                                    "its program is not the same as that of rank %d", other));
}

/* Takes the failure of the earliest step that this rank knows of, and returns that step. */
static uint64_t take_failed_step(phl_mpi_group *group, struct fault *fault)
{
    struct ledger *ledger = &group->ledger;
    uint64_t step = group->backlog.failed_step;
    *fault = group->backlog.failure;
    ledger_audit(ledger);
    if (ledger->stale_step && (!fault->code || ledger->stale_step <= step)) {
        step = ledger->stale_step;
        *fault = fault_at(group->rank, -ESTALE,
                          "rank %d has read an old copy of a value that was changed outside the "
                          "program: call phl_mpi_drop_copies() after such a change",
                          ledger->stale_rank);
    }
    group->backlog.failure.code = 0;
    ledger->stale_step = 0;
    return step;
}

/* Takes this rank's first fault, and returns its order. */
static uint64_t take_fault(phl_mpi_group *group, struct fault *fault)
{
    struct fault job;
    uint64_t step = take_failed_step(group, &job);
    phl_error *error = NULL;
    int state = phl_finish(group->connection, PHL_FOREVER, &error);
    if (error)
        *fault = fault_from(group->rank, error);
    else if (state != PHL_DONE)
        *fault = fault_at(group->rank, state, "%s", phl_last_error());
    phl_error_free(error);

    int broken = state < 0 ? engine_break(&group->engine, *fault) : engine_check(&group->engine);
    if (broken) {
        fault->code = broken;
        g_strlcpy(fault->text, phl_mpi_last_error(), sizeof fault->text);
        return ORDER_BROKEN;
    }
    if (job.code)
        *fault = job;
    return job.code ? step : ORDER_OTHER;
}

/* A rank that leaves has nothing of its own to say. */
static int conclude(phl_mpi_group *group, bool leaving)
{
    compare_programs(group);
    struct fault fault = {0};
    uint64_t order = leaving ? ORDER_NONE : take_fault(group, &fault);
    if (collective_agree(group->communicator, order, &fault) == ORDER_BROKEN)
        (void)engine_break(&group->engine, fault); /* its note may still be on the way */
    engine_open_round(&group->engine);
    return fault_report(&fault);
}

int phl_mpi_finish(phl_mpi_group *group)
{
    if (!group)
        return group_check(group);
    (void)meet(group, false);
    return conclude(group, false);
}

/* Other ranks may still call phl_mpi_finish(), and must not wait there for this one. */
void phl_mpi_group_free(phl_mpi_group *group)
{
    if (!group)
        return;
    while (!meet(group, true))
        (void)conclude(group, true);
    group_destroy(group);
}
