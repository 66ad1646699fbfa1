#include "client/lib/outcome/wait_edge.h"

#include "client/lib/base/clock.h"
#include "client/lib/transport/request.h"

#define UNTOLD_NS PHL_MS(100)

/* A failure shows as the connection's loss. */
static void tell(phl_connection *connection, uint64_t handle, bool over)
{
    Phlwire__Vigil vigil = PHLWIRE__VIGIL__INIT;
    vigil.handle = handle;
    vigil.over = over;
    if (!connection->lost)
        (void)request_send(connection, REQUEST(VIGIL, vigil, &vigil));
}

int64_t vigil_keep(phl_connection *connection, struct vigil *vigil, int64_t deadline)
{
    if (vigil->told)
        return deadline;
    if (!vigil->tell_at) {
        vigil->tell_at = deadline_after(UNTOLD_NS);
    } else if (deadline_passed(vigil->tell_at)) {
        vigil->told = true;
        tell(connection, vigil->handle, false);
    }
    return vigil->tell_at < deadline ? vigil->tell_at : deadline;
}

void vigil_end(phl_connection *connection, const struct vigil *vigil)
{
    if (vigil->told)
        tell(connection, vigil->handle, true);
}
