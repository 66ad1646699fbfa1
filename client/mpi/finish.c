/*
 * Ends a round, in phl_mpi_finish() or phl_mpi_group_free(). All ranks wait for their jobs and
 * transfers, and then agree on one result.
 */
#include "client/mpi/base/collective.h"
#include "client/mpi/group.h"

/* The ranks report the error with the lowest number. That of a failed job is the job's step. */
#define PRECEDENCE_BROKEN 0
#define PRECEDENCE_OTHER (PRECEDENCE_NONE - 1)

/* Waits for all ranks. Returns whether they all leave, or all stay. */
static bool close_round(phl_mpi_group *group, bool leaving)
{
    engine_close_round(&group->engine);
    backlog_await(&group->backlog, 1);
    for (enum category category = 0; category < CATEGORIES; category++)
        engine_await(&group->engine, category, 1);
    int other = collective_find_other(group->communicator, leaving);
    if (other >= 0)
        (void)engine_break(&group->engine, rank_error_at(leaving ? group->rank : other, -EPROTO,
                                                         "it frees the group while others go on"));
    return other < 0;
}

static void compare_programs(phl_mpi_group *group)
{
    int other = collective_find_other(group->communicator, group->position.hash);
    if (other >= 0)
        (void)engine_break(&group->engine,
                           rank_error_at(group->rank, -EPROTO,
                                         "its program is not the same as that of rank %d", other));
}

/* Takes the failure of the earliest step that this rank knows of, and returns that step. */
static uint64_t take_failed_step(phl_mpi_group *group, struct rank_error *failure)
{
    struct directory *directory = &group->directory;
    uint64_t step = group->backlog.failed_step;
    *failure = group->backlog.failure;
    directory_check_stale(directory);
    if (directory->stale_step && (!failure->code || directory->stale_step <= step)) {
        step = directory->stale_step;
        *failure =
            rank_error_at(group->rank, -ESTALE,
                          "rank %d has read an old copy of a value that was changed outside the "
                          "program: call phl_mpi_drop_copies() after such a change",
                          directory->stale_rank);
    }
    group->backlog.failure.code = 0;
    directory->stale_step = 0;
    return step;
}

/* Takes this rank's first error, and returns its precedence. */
static uint64_t take_error(phl_mpi_group *group, struct rank_error *failure)
{
    struct rank_error job;
    uint64_t step = take_failed_step(group, &job);
    phl_error *error = NULL;
    int state = DESPITE_SIGNALS(phl_finish(group->connection, PHL_FOREVER, &error));
    if (error)
        *failure = rank_error_from(group->rank, error);
    else if (state != PHL_DONE)
        *failure = rank_error_at(group->rank, state, "%s", phl_last_error());
    phl_error_free(error);

    int broken = state < 0 ? engine_break(&group->engine, *failure) : engine_check(&group->engine);
    if (broken) {
        failure->code = broken;
        g_strlcpy(failure->text, phl_mpi_last_error(), sizeof failure->text);
        return PRECEDENCE_BROKEN;
    }
    if (job.code)
        *failure = job;
    return job.code ? step : PRECEDENCE_OTHER;
}

/*
 * Gives all ranks the same result and opens the next round. A rank that is leaving contributes no
 * error.
 */
static int agree_on_result(phl_mpi_group *group, bool leaving)
{
    compare_programs(group);
    struct rank_error failure = {0};
    uint64_t precedence = leaving ? PRECEDENCE_NONE : take_error(group, &failure);
    if (collective_agree(group->communicator, precedence, &failure) == PRECEDENCE_BROKEN)
        (void)engine_break(&group->engine, failure); /* its control message may not have come yet */
    engine_open_round(&group->engine);
    return rank_error_report(&failure);
}

int phl_mpi_finish(phl_mpi_group *group)
{
    if (!group)
        return group_check(group);
    (void)close_round(group, false);
    return agree_on_result(group, false);
}

/* Other ranks may still call phl_mpi_finish(), and must not wait there for this one. */
void phl_mpi_group_free(phl_mpi_group *group)
{
    if (!group)
        return;
    while (!close_round(group, true))
        (void)agree_on_result(group, true);
    group_destroy(group);
}
