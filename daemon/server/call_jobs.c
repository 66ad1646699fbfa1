/* Requests that describe jobs and other outcomes. */
#include "daemon/core/registry.h"
#include "daemon/core/slab.h"
#include "daemon/server/describe.h"

enum {
    PAGE_LOOKS = 256 /* at the slabs, for one who may see few of the jobs */
};

static void reply_with_jobs(struct call *call, Phlwire__JobInfo **infos, size_t count)
{
    phlwire__jobs__init(&call->jobs);
    call->jobs.jobs = infos;
    call->jobs.n_jobs = count;
    call->reply.jobs = &call->jobs;
}

int call_job_info(struct call *call)
{
    struct outcome *outcome = call_find_id(call, call->request->job_info->id);
    if (!outcome)
        return -ENOENT;
    struct page page;
    if (page_init(&page, call, 0))
        page_add(&page, outcome, DETAIL_LOG);
    outcome_unref(outcome);
    reply_with_jobs(call, page.infos, page.count);
    return 0;
}

struct listing {
    struct page page;
    bool linked;
    bool sees_all;
    uint32_t uid;
};

static void list_outcome(struct outcome *outcome, void *context)
{
    struct listing *listing = context;
    bool is_job = outcome->type == &job_type;
    bool is_past = is_job && atomic_load_explicit(&outcome->retired, memory_order_relaxed);
    if ((listing->sees_all || outcome->uid == listing->uid) && (is_job || listing->linked) &&
        !is_past)
        page_add(&listing->page, outcome, listing->linked ? DETAIL_LINKS : DETAIL_BRIEF);
}

int call_jobs_list(struct call *call)
{
    struct listing listing = {
        .linked = call->request->jobs_list->linked,
        .sees_all = call_is_privileged(call),
        .uid = call->session->owner.domain->uid,
    };
    if (!page_init(&listing.page, call, SLAB_PAGE))
        return -ENOMEM;
    size_t cursor = call->request->jobs_list->cursor;
    size_t looks = 0;
    do
        registry_visit_page(&cursor, list_outcome, &listing);
    while (cursor && ++looks < PAGE_LOOKS && listing.page.weight < PAGE_WEIGHT);
    reply_with_jobs(call, listing.page.infos, listing.page.count);
    call->jobs.cursor = cursor;
    return 0;
}
