#include "client/mpi/stale_check.h"

#include <phalanstery/inspect.h>

void stale_check_deinit(struct stale_check *stale_check)
{
    (void)phl_outcome_free(stale_check->first);
    (void)phl_outcome_free(stale_check->last);
}

int stale_check_note_read(struct stale_check *stale_check, phl_value value, uint64_t step)
{
    phl_buffer buffer;
    phl_outcome grant;
    int error = error_forward(phl_acquire(value, PHL_READ, &buffer, &grant));
    if (error < 0)
        return error;
    phl_outcome *kept = stale_check->first.bits ? &stale_check->last : &stale_check->first;
    (void)phl_outcome_free(*kept);
    *kept = grant;
    stale_check->step = step;
    return error_forward(phl_buffer_release(buffer));
}

/* All zeros if the access was refused, or if the daemon is gone. */
static phl_ticket ticket_of(phl_outcome grant, phl_connection *connection)
{
    phl_id id;
    phl_job_info *info;
    if (phl_outcome_id(grant, &id) < 0 || phl_job_info_get(connection, id, &info) < 0)
        return (phl_ticket){0};
    phl_ticket ticket = info->ticket_count ? *info->tickets[0] : (phl_ticket){0};
    phl_job_info_free(info);
    return ticket;
}

uint64_t stale_check_take(struct stale_check *stale_check, phl_connection *connection)
{
    if (!stale_check->last.bits)
        return 0;
    phl_ticket first = ticket_of(stale_check->first, connection);
    phl_ticket last = ticket_of(stale_check->last, connection);
    (void)phl_outcome_free(stale_check->last);
    stale_check->last = (phl_outcome){0};
    return first.queue != last.queue || first.epoch != last.epoch ? stale_check->step : 0;
}
