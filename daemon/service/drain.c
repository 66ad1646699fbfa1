#include "daemon/service/drain.h"

#include "daemon/core/clock.h"
#include "daemon/server/log.h"
#include "daemon/service/manager.h"

#include <inttypes.h>

/* Nobody is told when a detached job ends, so the drain looks. */
#define GLANCE_NS (NS_PER_SECOND / 200)
#define STATUS_NS NS_PER_SECOND
/* After the last job, for clients to fetch its result or log. */
#define FAREWELL_NS NS_PER_SECOND

static uint64_t count_unfinished(struct server *server)
{
    uint64_t unfinished;
    uint64_t finished;
    struct session *session;
    server_count_jobs(server, NULL, &unfinished, &finished);
    if (unfinished > 0)
        return unfinished;
    /* A submit has no reply, so its client already counts on a job that is still in the ring. */
    LIST_FOREACH (session, &server->sessions, link)
        if (!session->is_closing)
            ring_admit_all(session);
    server_count_jobs(server, NULL, &unfinished, &finished);
    return unfinished;
}

static const char *jobs(uint64_t count)
{
    return count == 1 ? "job" : "jobs";
}

/* Returns how many are left. */
static uint64_t wait_for_jobs(struct server *server, uint64_t deadline, const bool *cut_short)
{
    uint64_t next_status = 0;
    uint64_t farewell_end = 0;
    for (;;) {
        uint64_t left = count_unfinished(server);
        uint64_t now = now_ns();
        if (left == 0 && !farewell_end)
            farewell_end = now + FAREWELL_NS;
        if (*cut_short || now >= deadline ||
            (left == 0 && (LIST_EMPTY(&server->sessions) || now >= farewell_end)))
            return left;
        if (left > 0 && now >= next_status) {
            manager_tell(NEWS_NONE, "Draining: %" PRIu64 " unfinished %s, %" PRIu64 " s left", left,
                         jobs(left), (deadline - now + NS_PER_SECOND - 1) / NS_PER_SECOND);
            next_status = now + STATUS_NS;
        }
        server_run_for(server, GLANCE_NS);
    }
}

void drain(struct server *server, uint64_t nanoseconds, const bool *cut_short)
{
    uint64_t left = nanoseconds > 0 ? count_unfinished(server) : 0;
    if (left == 0)
        return;
    log_info("waiting up to %g s for %" PRIu64 " unfinished %s; a second signal ends the wait",
             (double)nanoseconds / NS_PER_SECOND, left, jobs(left));
    left = wait_for_jobs(server, now_ns() + nanoseconds, cut_short);
    if (left > 0)
        log_line("canceling %" PRIu64 " %s that did not finish %s", left, jobs(left),
                 *cut_short ? "before the second signal" : "within the drain time");
}
