#include "client/lib/outcome/wait_edge.h"

#include "client/lib/base/clock.h"
#include "client/lib/transport/request.h"

#define REPORT_AFTER PHL_MS(100)

/* If sending fails, the connection is lost. */
static void report(phl_connection *connection, uint64_t handle, bool over)
{
    Phlwire__Vigil message = PHLWIRE__VIGIL__INIT;
    message.handle = handle;
    message.over = over;
    if (!connection->lost)
        (void)request_send(connection, REQUEST(VIGIL, vigil, &message));
}

int64_t wait_edge_before_sleep(phl_connection *connection, struct wait_edge *edge, int64_t deadline)
{
    if (edge->reported)
        return deadline;
    if (!edge->report_at) {
        edge->report_at = deadline_after(REPORT_AFTER);
    } else if (deadline_passed(edge->report_at)) {
        edge->reported = true;
        report(connection, edge->handle, false);
    }
    return edge->report_at < deadline ? edge->report_at : deadline;
}

void wait_edge_end(phl_connection *connection, const struct wait_edge *edge)
{
    if (edge->reported)
        report(connection, edge->handle, true);
}
