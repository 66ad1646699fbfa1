/* One reply's descriptions of outcomes, with what their hosts know of them. */
#pragma once

#include "daemon/inspect/describe.h"
#include "daemon/remote/remote.h"
#include "daemon/server/requests/call.h"

/* What it points to lives in the call's arena. */
struct job_page {
    struct call *call;
    Phlwire__JobInfo **infos;
    size_t count, weight;
    struct started_job *started; /* those that wait in a host */
};

/* Makes room for PAGE_WEIGHT descriptions and `extra` more. False without memory. */
bool job_page_init(struct job_page *page, struct call *call, size_t extra);

void job_page_add(struct job_page *page, struct outcome *outcome, enum detail detail);

/* Asks the hosts what the jobs in them wait for, which the reply will then say. */
void job_page_ask_hosts(struct job_page *page, enum detail detail);

/* Completes the descriptions that a host has sent with what only the daemon knows. */
void job_page_adopt(struct host *host, Phlwire__Jobs *jobs);
