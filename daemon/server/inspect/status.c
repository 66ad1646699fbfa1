/* Requests that describe the daemon as a whole: its status, its limits and its sessions. */
#include "daemon/base/clock.h"
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/server/inspect/routes.h"
#include "daemon/server/session/server.h"

#include <phalanstery/inspect.h>

#include <unistd.h>

static void describe_user(struct server *server, Phlwire__UserInfo *info, struct account *account)
{
    struct usage usage = credit_pool_usage(&account->credit);
    info->uid = account->user.uid;
    info->sessions = meter_read(&account->sessions);
    info->values = atomic_load(&store_storage(account->store)->values) +
                   remote_count_values(&server->remote, &account->user);
    info->store_bytes = usage.store;
    info->store_resident = store_resident(account->store);
    info->store_capacity = store_capacity(account->store);
    info->memory_bytes = usage.memory;
    store_trim(account->store);
}

static struct error *describe_memory(struct call *call, Phlwire__Status *status)
{
    struct server *server = call->session->server;
    struct account *account;
    size_t left = 0;
    LIST_FOREACH (account, &server->accounts, link)
        left += call_may_see(call, account->user.uid);
    status->users = call_messages(call, left, &phlwire__user_info__descriptor);
    if (!status->users)
        return error_no_memory();
    status->n_users = left;

    LIST_FOREACH (account, &server->accounts, link) { /* the newest is first */
        if (!call_may_see(call, account->user.uid))
            continue;
        Phlwire__UserInfo *info = status->users[--left];
        describe_user(server, info, account);
        if (account != call->session->account)
            continue;
        status->values = info->values;
        status->store_bytes = info->store_bytes;

        status->store_capacity = info->store_capacity;
    }
    return NULL;
}

static struct error *serve_status(struct call *call)
{
    struct server *server = call->session->server;
    Phlwire__Status *status = call->reply.status = &call->status;
    remote_catch_up(&server->remote);
    phlwire__status__init(status);
    status->version = wire_text(PACKAGE_VERSION);
    status->scheduler = wire_text(server->executor->description);
    status->pid = (uint32_t)getpid();
    status->uptime = now_ns() - server->started;
    status->workers = server->worker_threads.cpu_slot_count;
    const struct account *only = call_is_privileged(call) ? NULL : call->session->account;
    const struct account *account;
    LIST_FOREACH (account, &server->accounts, link) {
        if (only && account != only)
            continue;
        status->sessions += meter_read(&account->sessions);
        status->jobs_failed += atomic_load(&account->user.failed);
        status->jobs_canceled += atomic_load(&account->user.canceled);
    }
    struct job_counts jobs = sessions_count_jobs(server, only);
    status->jobs_unfinished = jobs.unfinished;
    status->jobs_finished = jobs.finished;
    status->plugins = plugin_count();
    status->late_errors = atomic_load(&server->late_errors);
    status->hosts = server->remote.host_count;
    status->host_deaths = server->remote.host_deaths;
    status->long_steps = server->watchdog.long_steps;
    status->paused = pause_is_on();
    status->tracing = trace_is_running();
    return describe_memory(call, status);
}

static struct error *serve_limits(struct call *call)
{
    Phlwire__LimitInfo **limits =
        call_messages(call, LIMIT_COUNT, &phlwire__limit_info__descriptor);
    if (!limits)
        return error_no_memory();
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        const struct limit_rule *rule = &limit_rules[limit];
        limits[limit]->name = wire_text(rule->name);
        limits[limit]->per = wire_text(rule->per);
        limits[limit]->unit = wire_text(rule->in_bytes ? "bytes" : "count");
        limits[limit]->value = limit_of(limit);
    }
    struct session *session = call->session;
    struct account *account = session->account;
    limits[USER_STORE]->value = store_capacity(account->store);
    limits[SESSION_HANDLES]->value = session->handles.limit;
    limits[REQUEST_FRAME]->value = session->reader.limit;

    remote_catch_up(&session->server->remote);
    quota_return_credit();
    struct usage usage = credit_pool_usage(&account->credit);
    limits[USER_STORE]->used = usage.store;
    limits[USER_MEMORY]->used = usage.memory;
    limits[DAEMON_TOTAL]->used = total_used();
    limits[USER_JOBS]->used = quota_taken(&account->user.quota);
    limits[USER_SESSIONS]->used = meter_read(&account->sessions);
    limits[USER_FILES]->used = meter_read(&account->files.open);
    limits[USER_HOSTS]->used = meter_read(&account->user.hosts);
    session_lock(session);
    limits[USER_RECORDS]->used = meter_read(&account->user.records);
    session_unlock(session);
    call->reply.limits = limits;
    call->reply.n_limits = LIMIT_COUNT;
    return NULL;
}

static void describe_session(struct call *call, Phlwire__SessionInfo *info, struct session *session)
{
    const struct wait_edges *edges = &session->wait_edges;
    info->number = session->number;
    info->uid = session->account->user.uid;
    info->pid = session->owner.pid;
    info->age = now_ns() - session->opened;
    info->jobs_finished = atomic_load(&session->owner.finished);
    info->jobs_unfinished = atomic_load(&session->owner.submitted) - info->jobs_finished;
    info->flags = (session->channel.memory ? PHL_SESSION_RINGS : 0) |
                  (session->closed ? PHL_SESSION_CLOSED : 0) |
                  (session == call->session ? PHL_SESSION_OWN : 0);
    if (!session->closed && edges->count > 0)
        info->awaited = call_alloc(call, edges->count * sizeof *info->awaited);
    for (size_t i = 0; info->awaited && i < edges->count; i++) {
        if (edges->list[i].id)
            info->awaited[info->n_awaited++] = edges->list[i].id;
        else
            info->flags |= PHL_SESSION_FINISHING;
    }
}

static bool is_listed(const struct call *call, struct session *session)
{
    return call_may_see(call, session->account->user.uid) &&
           (!session->closed || owner_unfinished(&session->owner) > 0);
}

static struct error *serve_sessions(struct call *call)
{
    struct server *server = call->session->server;
    struct session *session;
    size_t room = 0;
    workers_report_completions();
    LIST_FOREACH (session, &server->sessions, link)
        room += is_listed(call, session);
    Phlwire__SessionInfo **infos = call_messages(call, room, &phlwire__session_info__descriptor);
    if (!infos)
        return error_no_memory();
    /* The list has the newest first. A closed session's last job may have ended since the count. */
    size_t left = room;
    LIST_FOREACH (session, &server->sessions, link)
        if (left > 0 && is_listed(call, session))
            describe_session(call, infos[--left], session);
    call->reply.sessions = infos + left;
    call->reply.n_sessions = room - left;
    return NULL;
}

const struct route status_routes[] = {
    ROUTE(STATUS, serve_status, 0),
    ROUTE(LIMITS, serve_limits, ROUTE_TAKES_LOCK),
    ROUTE(SESSIONS, serve_sessions, 0),
    {0},
};
