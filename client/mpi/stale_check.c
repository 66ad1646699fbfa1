#include "client/mpi/stale_check.h"

#include <phalanstery/inspect.h>

void audit_deinit(struct audit *audit)
{
    (void)phl_outcome_free(audit->first);
    (void)phl_outcome_free(audit->last);
}

int audit_read(struct audit *audit, phl_value value, uint64_t step)
{
    phl_buffer buffer;
    phl_outcome grant;
    int error = fault_pass(phl_acquire(value, PHL_READ, &buffer, &grant));
    if (error < 0)
        return error;
    phl_outcome *kept = audit->first.bits ? &audit->last : &audit->first;
    (void)phl_outcome_free(*kept);
    *kept = grant;
    audit->step = step;
    return fault_pass(phl_buffer_release(buffer));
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

uint64_t audit_take_stale(struct audit *audit, phl_connection *connection)
{
    if (!audit->last.bits)
        return 0;
    phl_ticket first = ticket_of(audit->first, connection);
    phl_ticket last = ticket_of(audit->last, connection);
    (void)phl_outcome_free(audit->last);
    audit->last = (phl_outcome){0};
    return first.queue != last.queue || first.epoch != last.epoch ? audit->step : 0;
}
