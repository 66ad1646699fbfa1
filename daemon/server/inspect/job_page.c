#include "daemon/server/inspect/job_page.h"

#include "daemon/remote/forward/window.h"
#include "daemon/remote/host/host.h"
#include "daemon/runtime/job/wait_count.h"
#include "daemon/server/requests/host_query.h"
#include "daemon/server/session/server.h"

struct started_job {
    struct started_job *next;
    Phlwire__JobInfo *info;
    struct host *host; /* valid until the event loop turns */
    uint32_t record;
};

bool job_page_init(struct job_page *page, struct call *call, size_t extra)
{
    *page = (struct job_page){.call = call,
                              .infos = call_alloc(call, (PAGE_WEIGHT + extra) * sizeof(void *))};
    return page->infos;
}

static bool is_running(const struct window_slot *slot)
{
    const struct host *host = slot->host;
    for (unsigned i = 0; i < host->thread_count; i++)
        if (host->loans.threads[i].state > THREAD_FREE &&
            atomic_load(&host->memory->threads[i].step.job) == slot->job->outcome.id)
            return true;
    return false;
}

static void note_started(struct job_page *page, Phlwire__JobInfo *info,
                         const struct window_slot *slot)
{
    struct started_job *started = call_alloc(page->call, sizeof *started);
    if (!started)
        return;
    *started = (struct started_job){page->started, info, slot->host, slot->record_number};
    page->started = started;
    info->waits_for = wire_text("its host, which does not answer");
}

/* Corrects the description of a job in a host's window, whose state only its record shows. */
static void add_window_status(struct job_page *page, Phlwire__JobInfo *info,
                              const struct window_slot *slot)
{
    uint32_t status = slot_status(slot);
    bool has_started = info->started || status == RECORD_STARTED || status == RECORD_ENDED;
    bool runs = has_started && (status == RECORD_ENDED || is_running(slot));
    info->started = has_started;
    if (info->state == PHLWIRE__STATE__PENDING && runs)
        info->phase = PHLWIRE__JOB_INFO__PHASE__RUNNING;
    else if (info->state == PHLWIRE__STATE__PENDING &&
             (has_started || !job_waits_are_over(slot->job)))
        info->phase = PHLWIRE__JOB_INFO__PHASE__WAITING;
    if (has_started && !runs && !slot->has_claims)
        note_started(page, info, slot);
}

static void note_long_step(struct server *server, Phlwire__JobInfo *info)
{
    if (info->phase == PHLWIRE__JOB_INFO__PHASE__RUNNING ||
        info->phase == PHLWIRE__JOB_INFO__PHASE__STOPPING)
        info->long_step = watchdog_overdue(&server->watchdog, info->id);
}

void job_page_add(struct job_page *page, struct outcome *outcome, enum detail detail)
{
    struct window_slot *slot = outcome_is_job(outcome) ? window_find(job_of(outcome)) : NULL;
    Phlwire__JobInfo *info =
        describe_outcome(&page->call->arena, outcome, detail, slot, &page->weight);
    if (slot && info)
        add_window_status(page, info, slot);
    if (slot)
        window_let_go(slot);
    if (!info)
        return;
    note_long_step(page->call->session->server, info);
    page->infos[page->count++] = info;
}

void job_page_adopt(struct host *host, Phlwire__Jobs *jobs)
{
    for (size_t i = 0; i < jobs->n_jobs; i++) {
        host_claim_info(host, jobs->jobs[i]);
        note_long_step(container_of(host->remote, struct server, remote), jobs->jobs[i]);
    }
}

/* The answer has the jobs in the order of the query, without those that have ended since. */
static void described(struct call *call, struct host *host, Phlwire__HostReport *answer,
                      void *context)
{
    (void)call;
    if (!answer || !answer->jobs)
        return;
    job_page_adopt(host, answer->jobs);
    size_t at = 0;
    for (struct started_job *started = context; started; started = started->next) {
        Phlwire__JobInfo *info = started->info;
        const Phlwire__JobInfo *known = at < answer->jobs->n_jobs ? answer->jobs->jobs[at] : NULL;
        if (known && known->id == info->id)
            at++;
        else
            known = NULL;
        bool is_under_way = known && known->phase >= PHLWIRE__JOB_INFO__PHASE__WAITING &&
                            known->phase <= PHLWIRE__JOB_INFO__PHASE__RUNNING;
        if (info->state == PHLWIRE__STATE__PENDING)
            info->phase = is_under_way ? known->phase : PHLWIRE__JOB_INFO__PHASE__RUNNING;
        info->waits_for = known ? known->waits_for : wire_text(NULL);
        if (known) {
            info->blockers = known->blockers;
            info->n_blockers = known->n_blockers;
        }
    }
}

void job_page_ask_hosts(struct job_page *page, enum detail detail)
{
    uint64_t *ids = page->started ? call_alloc(page->call, page->count * sizeof *ids) : NULL;
    uint32_t *records = ids ? call_alloc(page->call, page->count * sizeof *records) : NULL;
    while (records && page->started) {
        struct host *host = page->started->host;
        struct started_job *own = NULL;
        size_t count = 0;
        for (struct started_job **link = &page->started, **last = &own, *started;
             (started = *link);) {
            if (started->host != host) {
                link = &started->next;
                continue;
            }
            *link = started->next;
            *last = started;
            *(last = &started->next) = NULL;
            ids[count] = started->info->id;
            records[count++] = started->record;
        }
        host_query_ask(page->call, host,
                       HOST_COMMAND(DESCRIBE_ROOTS, .flag = detail != DETAIL_BRIEF, .n_ids = count,
                                    .ids = ids, .n_records = count, .records = records),
                       described, own);
    }
}
