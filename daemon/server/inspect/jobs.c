/*
 * Requests that describe jobs and other outcomes. A listing takes about a thousand outcomes for
 * each request, so other sessions are served in between. Children of fenced jobs exist only in
 * their hosts, which are asked for them after the daemon's own outcomes have been listed.
 */
#include "daemon/inspect/search.h"
#include "daemon/remote/forward/collect.h"
#include "daemon/remote/host/host.h"
#include "daemon/remote/proxy.h"
#include "daemon/server/inspect/job_page.h"
#include "daemon/server/inspect/routes.h"
#include "daemon/server/requests/host_query.h"

/*
 * A cursor's upper half is a host's number, or 0 for the daemon. The lower is the position there.
 */
enum {
    CURSOR_HOST_SHIFT = 32
};

static void reply_with_jobs(struct call *call, Phlwire__JobInfo **infos, size_t count)
{
    phlwire__jobs__init(&call->jobs);
    call->jobs.jobs = infos;
    call->jobs.n_jobs = count;
    call->reply.jobs = &call->jobs;
}

static void found_in_host(struct call *call, struct host *host, Phlwire__HostReport *answer,
                          void *context)
{
    (void)context;
    if (!answer || !answer->jobs || answer->jobs->n_jobs != 1)
        return;
    job_page_adopt(host, answer->jobs);
    reply_with_jobs(call, answer->jobs->jobs, 1);
    error_replace(&call->error, NULL);
}

/* It is no error to find nothing here, since a host may have the job. */
static struct error *prepare_job_info(struct call *call)
{
    if (call_find_id(call, call->request->job_info->id) && outcome_is_job(call->outcome))
        messages_collect_job(job_of(call->outcome)); /* remote_catch_up() may not wait for this */
    return NULL;
}

static struct error *serve_job_info(struct call *call)
{
    phl_id id = call->request->job_info->id;
    remote_catch_up(&call->session->server->remote);
    struct outcome *outcome = call->outcome;
    if (!outcome || is_proxy(outcome))
        host_query_ask_all(call, HOST_COMMAND(FIND, .id = id), found_in_host, NULL);
    if (!outcome)
        return call_no_such_id(id);
    struct job_page page;
    if (job_page_init(&page, call, 0))
        job_page_add(&page, outcome, DETAIL_LOG);
    job_page_ask_hosts(&page, DETAIL_LOG);
    reply_with_jobs(call, page.infos, page.count);
    return NULL;
}

/* Returns the first host from that number on in which the client may see jobs, or NULL. */
static struct host *host_from(const struct call *call, uint64_t number)
{
    struct host *host;
    struct host *first = NULL;
    LIST_FOREACH (host, &call->session->server->remote.hosts, link)
        if (host->number >= number && (!first || host->number < first->number) &&
            host_query_concerns(call, host))
            first = host;
    return first;
}

static uint64_t cursor_after(const struct call *call, uint64_t number)
{
    const struct host *next = host_from(call, number + 1);
    return next ? next->number << CURSOR_HOST_SHIFT : 0;
}

static void listed_by_host(struct call *call, struct host *host, Phlwire__HostReport *answer,
                           void *context)
{
    Phlwire__Jobs *jobs = answer && answer->jobs && answer->jobs->n_jobs <= PAGE_WEIGHT + SLAB_PAGE
                              ? answer->jobs
                              : NULL;
    if (jobs) {
        job_page_adopt(host, jobs);
        reply_with_jobs(call, jobs->jobs, jobs->n_jobs);
    }
    uint32_t cursor = jobs ? (uint32_t)jobs->cursor : 0;
    call->jobs.cursor = cursor > (uintptr_t)context ? host->number << CURSOR_HOST_SHIFT | cursor
                                                    : cursor_after(call, host->number);
}

static void list_host(struct call *call, uint64_t cursor, bool linked)
{
    struct host *host = host_from(call, cursor >> CURSOR_HOST_SHIFT);
    uintptr_t own = host && host->number == cursor >> CURSOR_HOST_SHIFT ? (uint32_t)cursor : 0;
    reply_with_jobs(call, NULL, 0);
    if (host)
        host_query_ask(call, host, HOST_COMMAND(LIST, .number = own, .flag = linked),
                       listed_by_host, (void *)own);
}

struct listing {
    struct job_page page;
    enum detail detail;
    bool sees_all;
    uint32_t uid;
};

static void list_outcome(struct outcome *outcome, void *context)
{
    struct listing *listing = context;
    if ((listing->sees_all || outcome->uid == listing->uid) && !is_proxy(outcome) &&
        describe_is_listed(outcome, listing->detail == DETAIL_LINKS))
        job_page_add(&listing->page, outcome, listing->detail);
}

static struct error *serve_jobs_list(struct call *call)
{
    bool linked = call->request->jobs_list->linked;
    size_t cursor = call->request->jobs_list->cursor;
    if (cursor >> CURSOR_HOST_SHIFT) {
        list_host(call, cursor, linked);
        return NULL;
    }

    struct listing listing = {
        .detail = linked ? DETAIL_LINKS : DETAIL_BRIEF,
        .sees_all = call_is_privileged(call),
        .uid = call->session->owner.user->uid,
    };
    if (!job_page_init(&listing.page, call, SLAB_PAGE))
        return error_no_memory();
    remote_catch_up(&call->session->server->remote);
    size_t looks = 0;
    do
        search_visit_batch(&cursor, list_outcome, &listing);
    while (cursor && ++looks < PAGE_BATCHES && listing.page.weight < PAGE_WEIGHT);
    job_page_ask_hosts(&listing.page, listing.detail);
    reply_with_jobs(call, listing.page.infos, listing.page.count);
    call->jobs.cursor = cursor ? cursor : cursor_after(call, 0);
    return NULL;
}

const struct route job_routes[] = {
    ROUTE(JOB_INFO, serve_job_info, ROUTE_ANY_USER, prepare_job_info),
    ROUTE(JOBS_LIST, serve_jobs_list, 0),
    {0},
};
