#include "daemon/server/requests/host_query.h"

#include "daemon/remote/host/host.h"

/* It lives in the call's arena. */
struct host_query {
    struct question question;
    struct call *call;
    struct host *host;
    host_query_handler *handler;
    void *context;
    struct kept_report answer;
};

static void answered(struct question *question, Phlwire__HostReport *answer)
{
    struct host_query *query = container_of(question, struct host_query, question);
    struct call *call = query->call;
    query->answer.report = answer;
    if (call->session && query->handler)
        query->handler(call, query->host, answer, query->context);
    call_complete_one(call);
}

void host_query_ask(struct call *call, struct host *host, Phlwire__HostCommand *command,
                    host_query_handler *handler, void *context)
{
    struct host_query *query = call_alloc(call, sizeof *query);
    if (!query)
        return;
    *query = (struct host_query){{.answered = answered}, call, host, handler, context,
                                 {.next = call->reports}};
    call->reports = &query->answer;
    call->pending++;
    control_ask(host, command, &query->question);
}

bool host_query_concerns(const struct call *call, struct host *host)
{
    if (!call_may_see(call, host->user->uid))
        return false;
    if (!host_lock_unless_slow(host))
        return true;
    bool has_jobs = host->window.out > 0;
    host_unlock(host);
    return has_jobs;
}

bool host_query_ask_all(struct call *call, Phlwire__HostCommand *command,
                        host_query_handler *handler, void *context)
{
    struct host *host;
    size_t before = call->pending;
    LIST_FOREACH (host, &call->session->server->remote.hosts, link)
        if (host_query_concerns(call, host))
            host_query_ask(call, host, command, handler, context);
    return call->pending > before;
}
