/* Requests that only look. */
#include "daemon/core/clock.h"
#include "daemon/core/notes.h"
#include "daemon/core/registry.h"
#include "daemon/core/slab.h"
#include "daemon/server/call.h"
#include "daemon/server/server.h"

#include <phalanstery/inspect.h>

#include <stdlib.h>
#include <unistd.h>

/* A JobInfo with copies of all that it points to, since the job may go before it is sent. */
struct description {
    Phlwire__JobInfo info;
    Phlwire__Error error;
    unsigned char result[PHL_RESULT_MAX];
    char label[PHL_NAME_MAX + 1];
    char waits_for[256];
    char message[LIMIT_MESSAGE];
};

struct page {
    Phlwire__JobInfo *infos[SLAB_PAGE];
    struct description descriptions[SLAB_PAGE];
};

struct single {
    Phlwire__JobInfo *info;
    struct description description;
    char log[LIMIT_LOG];
};

int call_status(struct call *call)
{
    struct server *server = call->session->server;
    struct store *store = call->session->user->store;
    Phlwire__Status *status = call->reply.status = &call->status;
    phlwire__status__init(status);
    status->version = wire_text(PACKAGE_VERSION);
    status->scheduler = wire_text(server->executor->description);
    status->pid = (uint64_t)getpid();
    status->uptime = now_ns() - server->started;
    status->workers = server->executor->workers;
    const struct user *only = call_is_privileged(call) ? NULL : call->session->user;
    const struct user *user;
    LIST_FOREACH (user, &server->users, link)
        status->sessions += !only || user == only ? user->sessions : 0;
    server_count_jobs(server, only, &status->jobs_unfinished, &status->jobs_finished);
    status->plugins = plugin_count();
    status->late_errors = atomic_load(&server->late_errors);
    status->hosts = server->fence.host_count;
    status->host_deaths = server->fence.host_deaths;
    status->long_steps = server->watchdog.long_steps;
    status->values = atomic_load(&store_storage(store)->values);
    status->store_bytes = store_used(store);
    status->store_capacity = store_capacity(store);
    return 0;
}

struct limit_list {
    Phlwire__Limit *pointers[LIMIT_COUNT];
    Phlwire__Limit limits[LIMIT_COUNT];
};

int call_limits(struct call *call)
{
    struct limit_list *list = call->memory = malloc(sizeof *list);
    if (!list)
        return call_check(call, REFUSED_FOR_MEMORY);
    Phlwire__Limit *limits = list->limits;
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        const struct limit_rule *rule = &limit_rules[limit];
        phlwire__limit__init(list->pointers[limit] = &limits[limit]);
        limits[limit].name = wire_text(rule->name);
        limits[limit].per = wire_text(rule->per);
        limits[limit].unit = wire_text(rule->in_bytes ? "bytes" : "count");
        limits[limit].value = limit_of(limit);
    }
    struct session *session = call->session;
    struct user *user = session->user;
    limits[USER_STORE].value = store_capacity(user->store);
    limits[SESSION_HANDLES].value = session->handles.limit;
    limits[REQUEST_FRAME].value = session->reader.limit;

    quota_return_credit();
    limits[USER_STORE].used = store_used(user->store);
    limits[USER_MEMORY].used = budget_used(domain_budget(&user->domain));
    limits[USER_JOBS].used = quota_taken(&user->domain.quota);
    limits[USER_SESSIONS].used = user->sessions;
    session_lock(session);
    limits[USER_RECORDS].used = user->domain.records;
    session_unlock(session);
    call->reply.limits = list->pointers;
    call->reply.n_limits = LIMIT_COUNT;
    return 0;
}

static ProtobufCBinaryData copy_of(void *room, ProtobufCBinaryData bytes)
{
    return (ProtobufCBinaryData){bytes.len, bytes.len ? memcpy(room, bytes.data, bytes.len) : room};
}

static Phlwire__JobInfo *describe(struct description *description, struct job *job)
{
    Phlwire__JobInfo *info = &description->info;
    Phlwire__Settled settled;
    int phase;
    /* The job may settle in between, and the two must not contradict each other. */
    do {
        wire_outcome(&settled, &description->error, 0, &job->outcome);
        phase = job_phase(job);
    } while (settled.state == PHLWIRE__STATE__PENDING && phase >= PHL_STOPPING);

    phlwire__job_info__init(info);
    info->id = job->outcome.id;
    info->parent = job->parent_id;
    info->kernel = wire_text(job->outcome.kernel);
    info->label = copy_of(description->label, wire_text(notes_label(job)));
    info->uid = job->outcome.uid;
    info->pid = job->pid;
    info->priority = (int32_t)job->priority;
    info->flags = job->flags;
    info->state = settled.state;
    info->phase = (Phlwire__JobInfo__Phase)phase;
    info->result = copy_of(description->result, settled.result);
    info->error = settled.error;
    if (info->error)
        info->error->message = copy_of(description->message, info->error->message);
    notes_progress(job, &info->progress_done, &info->progress_total);
    if (atomic_load_explicit(&job->running, memory_order_relaxed))
        info->long_step = watchdog_overdue(info->id);
    if (phase == PHL_WAITING) {
        job_explain(job, description->waits_for, sizeof description->waits_for);
        info->waits_for = wire_text(description->waits_for);
    }
    return info;
}

static void reply_with_jobs(struct call *call, Phlwire__JobInfo **infos, size_t count)
{
    phlwire__jobs__init(&call->jobs);
    call->jobs.jobs = infos;
    call->jobs.n_jobs = count;
    call->reply.jobs = &call->jobs;
}

static int describe_one(struct call *call, struct outcome *outcome)
{
    if (outcome->type != &job_type)
        return call_fail(call, -ENOENT, "that id is not a job's");
    struct single *single = call->memory = malloc(sizeof *single);
    if (!single)
        return call_check(call, REFUSED_FOR_MEMORY);
    single->info = describe(&single->description, job_of(outcome));
    single->info->log =
        (ProtobufCBinaryData){notes_copy_log(job_of(outcome), single->log), (uint8_t *)single->log};
    reply_with_jobs(call, &single->info, 1);
    return 0;
}

int call_job_info(struct call *call)
{
    struct outcome *outcome = call_find_id(call, call->request->job_info->id);
    int error = outcome ? describe_one(call, outcome) : -ENOENT;
    outcome_unref(outcome);
    return error;
}

struct listing {
    struct page *page;
    size_t count;
    uint32_t uid;
    bool sees_all;
};

static void list_job(struct job *job, void *context)
{
    struct listing *listing = context;
    if ((!listing->sees_all && job->outcome.uid != listing->uid) ||
        (job->parent && job_phase(job) == PHL_ENDED))
        return;
    struct page *page = listing->page;
    page->infos[listing->count] = describe(&page->descriptions[listing->count], job);
    listing->count++;
}

int call_jobs_list(struct call *call)
{
    struct listing listing = {
        .page = call->memory = malloc(sizeof(struct page)),
        .uid = call->session->owner.domain->uid,
        .sees_all = call_is_privileged(call),
    };
    if (!listing.page)
        return call_check(call, REFUSED_FOR_MEMORY);
    size_t cursor = call->request->jobs_list->cursor;
    registry_visit_page(&cursor, list_job, &listing);
    reply_with_jobs(call, listing.page->infos, listing.count);
    call->jobs.cursor = cursor;
    return 0;
}
