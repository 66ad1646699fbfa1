#include "daemon/remote/lifecycle/shutdown.h"

#include "daemon/base/clock.h"
#include "daemon/remote/host/control.h"

enum {
    LAST_WAIT_NS = 1000000000 /* for the monitor of a host that is abandoned */
};

void host_set_timer(struct host *host, uint64_t nanoseconds)
{
    struct timeval delay = timeval_of(nanoseconds);
    if (!host->is_tearing_down && event_add(host->timer, &delay) < 0)
        event_active(host->timer, EV_TIMEOUT, 0);
}

/* A host dies with its monitor, and its socket ends only after its last instruction. */
void host_hung_up(struct host *host)
{
    if (host->monitor.has_gone)
        host_set_timer(host, 0);
}

void host_abandon(struct host *host)
{
    host_end_process(host);
    if (!host->is_abandoned)
        host_set_timer(host, LAST_WAIT_NS);
    host->is_abandoned = true;
    if (!control_is_open(host))
        host_hung_up(host);
}

void host_retire(struct host *host)
{
    host->observer = NULL;
    host->launcher = NULL;
    host->plugin = NULL;
    if (!host->ready || host->is_abandoned) {
        host_abandon(host);
        return;
    }
    control_send(host, HOST_COMMAND(EXIT), false);
    host_set_timer(host, host->remote->timeouts->grace);
}
