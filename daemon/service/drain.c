#include "daemon/service/drain.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/server/admit/ring_reader.h"
#include "daemon/server/stop.h"
#include "daemon/server/support/log.h"
#include "daemon/service/manager.h"

#include <inttypes.h>

#define POLL_NS (NS_PER_SECOND / 200)
#define STATUS_NS NS_PER_SECOND
/* How long clients have after the last job, to fetch its result or log. */
#define LINGER_NS NS_PER_SECOND

static uint64_t count_admitted(const struct drain *drain)
{
    if (!drain->is_private)
        return sessions_count_jobs(drain->server, NULL).unfinished;
    workers_report_completions();
    uint64_t detached = 0;
    struct account *account;
    LIST_FOREACH (account, &drain->server->accounts, link)
        detached += owner_unfinished(&account->user.detached);
    return detached;
}

uint64_t drain_count(const struct drain *drain)
{
    uint64_t count = count_admitted(drain);
    if (count > 0)
        return count;
    /* A submit has no reply, so its client already counts on a job that is still in the ring. */
    struct session *session;
    LIST_FOREACH (session, &drain->server->sessions, link)
        if (!session->is_closing)
            ring_admit_all(session);
    return count_admitted(drain);
}

static const char *jobs(uint64_t count)
{
    return count == 1 ? "job" : "jobs";
}

/* Counts only the sessions that have been greeted. Others may be waiting for the next daemon. */
static bool has_clients(const struct server *server)
{
    const struct session *session = LIST_FIRST(&server->sessions);
    while (session && !session->greeted)
        session = LIST_NEXT(session, link);
    return session;
}

/* Returns how many jobs are left. */
static uint64_t wait_for_jobs(const struct drain *drain)
{
    struct server *server = drain->server;
    uint64_t deadline = now_ns() + drain->time;
    uint64_t next_status = 0;
    uint64_t linger_end = 0;
    for (;;) {
        uint64_t left = drain_count(drain);
        uint64_t now = now_ns();
        if (left == 0 && !linger_end)
            linger_end = now + LINGER_NS;
        if (drain->is_cut_short || now >= deadline ||
            (left == 0 && (!has_clients(server) || now >= linger_end)))
            return left;
        if (left > 0 && now >= next_status) {
            manager_notify(MANAGER_STATUS,
                           "Draining: %" PRIu64 " unfinished %s, %" PRIu64 " s left", left,
                           jobs(left), (deadline - now + NS_PER_SECOND - 1) / NS_PER_SECOND);
            next_status = now + STATUS_NS;
        }
        server_run_for(server, POLL_NS);
    }
}

bool drain_run(const struct drain *drain, uint64_t left)
{
    double seconds = (double)drain->time / NS_PER_SECOND;
    if (left == 0 || (drain->time == 0 && !drain->is_private))
        return left == 0;
    if (!drain->is_private)
        log_info("waiting up to %g s for %" PRIu64 " unfinished %s; a second signal ends the wait",
                 seconds, left, jobs(left));
    else if (drain->time > 0 && !drain->is_cut_short)
        log_warning("waiting up to %g s for %" PRIu64 " detached %s; Ctrl-C ends the wait", seconds,
                    left, jobs(left));
    left = wait_for_jobs(drain);
    if (left > 0)
        log_warning("canceling %" PRIu64 " %s%s that did not finish %s", left,
                    drain->is_private ? "detached " : "", jobs(left),
                    !drain->is_cut_short ? "within the drain time"
                    : drain->is_private  ? "before the signal"
                                         : "before the second signal");
    return left == 0;
}
