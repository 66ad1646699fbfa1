#include "daemon/server/inquiry.h"

#include "daemon/remote/host.h"
#include "daemon/server/server.h"

/* It lives in the call's arena. */
struct inquiry {
    struct question question;
    struct inquiry *next;
    struct call *call;
    struct host *host;
    inquiry_handler *handler;
    void *context;
    Phlwire__HostReport *answer;
};

static void answered(struct question *question, Phlwire__HostReport *answer)
{
    struct inquiry *inquiry = container_of(question, struct inquiry, question);
    struct call *call = inquiry->call;
    inquiry->answer = answer;
    if (call->session && inquiry->handler)
        inquiry->handler(call, inquiry->host, answer, inquiry->context);
    call_answered(call);
}

void inquiry_ask(struct call *call, struct host *host, Phlwire__HostCommand *command,
                 inquiry_handler *handler, void *context)
{
    struct inquiry *inquiry = call_alloc(call, sizeof *inquiry);
    if (!inquiry)
        return;
    *inquiry = (struct inquiry){
        {.answered = answered}, call->inquiries, call, host, handler, context, NULL};
    call->inquiries = inquiry;
    call->questions++;
    control_ask(host, command, &inquiry->question);
}

bool inquiry_concerns(const struct call *call, struct host *host)
{
    if (!call_may_see(call, host->user->uid))
        return false;
    if (!host_lock_unless_slow(host))
        return true;
    bool has_jobs = host->window.out > 0;
    host_unlock(host);
    return has_jobs;
}

bool inquiry_ask_all(struct call *call, Phlwire__HostCommand *command, inquiry_handler *handler,
                     void *context)
{
    struct host *host;
    size_t before = call->questions;
    LIST_FOREACH (host, &call->session->server->remote.hosts, link)
        if (inquiry_concerns(call, host))
            inquiry_ask(call, host, command, handler, context);
    return call->questions > before;
}

bool inquiry_keep(struct call *call, Phlwire__HostReport *report)
{
    struct inquiry *inquiry = call_alloc(call, sizeof *inquiry);
    if (!inquiry) {
        frame_message_free(&report->base);
        return false;
    }
    *inquiry = (struct inquiry){.next = call->inquiries, .answer = report};
    call->inquiries = inquiry;
    return true;
}

void inquiry_clear(struct call *call)
{
    for (const struct inquiry *inquiry = call->inquiries; inquiry; inquiry = inquiry->next)
        frame_message_free((ProtobufCMessage *)inquiry->answer);
}
