#include "client/mpi/base/observer.h"

#include <phalanstery/inspect.h>

#include <glib.h>

int observer_start(struct observer *observer, phl_connection *connection)
{
    phl_outcome members[2] = {observer->outcome};
    int error = error_forward(phl_stopped(observer->outcome, &members[1]));
    if (error == 0)
        error = error_forward(phl_any(connection, members, 2, &observer->ended));
    (void)phl_outcome_free(members[1]);
    return error;
}

void observer_deinit(struct observer *observer)
{
    (void)phl_outcome_free(observer->ended);
    (void)phl_outcome_free(observer->outcome);
    *observer = (struct observer){0};
}

bool observer_wait(const struct observer *observer, int64_t timeout)
{
    return DESPITE_SIGNALS(phl_wait(observer->ended, timeout)) != PHL_PENDING;
}

static struct rank_error inspect(phl_outcome outcome, phl_connection *connection, int rank)
{
    phl_id id;
    phl_job_info *info;
    int error = phl_outcome_id(outcome, &id);
    if (error == 0)
        error = phl_job_info_get(connection, id, &info);
    if (error != 0)
        return rank_error_at(rank, error, "%s", phl_last_error());
    struct rank_error failure = {0};
    if (info->error)
        failure = rank_error_from(rank, info->error);
    else if (info->state != PHL_DONE)
        failure = rank_error_at(rank, -EINTR, "another process has canceled a wait of the group");
    failure.canceled = info->state == PHL_CANCELED;
    phl_job_info_free(info);
    return failure;
}

struct rank_error *observer_error(const struct observer *observer, phl_connection *connection,
                                  int rank)
{
    uint64_t index;
    if (phl_result(observer->ended, &index, sizeof index) >= 0 && index == 0)
        return NULL;
    struct rank_error failure = inspect(observer->outcome, connection, rank);
    return failure.code ? g_memdup2(&failure, sizeof failure) : NULL;
}
