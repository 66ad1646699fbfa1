#include "client/mpi/base/observer.h"

#include <phalanstery/inspect.h>

#include <glib.h>

int peek_start(struct peek *peek, phl_connection *connection)
{
    phl_outcome members[2] = {peek->outcome};
    int error = fault_pass(phl_stopped(peek->outcome, &members[1]));
    if (error == 0)
        error = fault_pass(phl_any(connection, members, 2, &peek->ended));
    (void)phl_outcome_free(members[1]);
    return error;
}

void peek_deinit(struct peek *peek)
{
    (void)phl_outcome_free(peek->ended);
    (void)phl_outcome_free(peek->outcome);
    *peek = (struct peek){0};
}

bool peek_wait(const struct peek *peek, int64_t timeout)
{
    return phl_wait(peek->ended, timeout) != PHL_PENDING;
}

static struct fault inspect(phl_outcome outcome, phl_connection *connection, int rank)
{
    phl_id id;
    phl_job_info *info;
    int error = phl_outcome_id(outcome, &id);
    if (error == 0)
        error = phl_job_info_get(connection, id, &info);
    if (error != 0)
        return fault_at(rank, error, "%s", phl_last_error());
    struct fault fault = {0};
    if (info->error)
        fault = fault_from(rank, info->error);
    else if (info->state != PHL_DONE)
        fault = fault_at(rank, -EINTR, "another process has canceled a wait of the group");
    fault.canceled = info->state == PHL_CANCELED;
    phl_job_info_free(info);
    return fault;
}

struct fault *peek_fault(const struct peek *peek, phl_connection *connection, int rank)
{
    uint64_t index;
    if (phl_result(peek->ended, &index, sizeof index) >= 0 && index == 0)
        return NULL;
    struct fault fault = inspect(peek->outcome, connection, rank);
    return fault.code ? g_memdup2(&fault, sizeof fault) : NULL;
}
