/* Descriptions of outcomes for a reply, with what their hosts know of them. */
#pragma once

#include "daemon/inspect/describe.h"
#include "daemon/remote/remote.h"
#include "daemon/server/call.h"

/* It lasts as long as the call. */
struct page {
    struct call *call;
    Phlwire__JobInfo **infos;
    size_t count, weight;
    struct started_job *started; /* those that wait in a host */
};

/* It has room for `extra` descriptions past PAGE_WEIGHT. False without memory. */
bool page_init(struct page *page, struct call *call, size_t extra);

void page_add(struct page *page, struct outcome *outcome, enum detail detail);

/* Asks the hosts what the jobs in them wait for, which the reply will then say. */
void page_ask_hosts(struct page *page, enum detail detail);

/* Finishes descriptions that a host has sent. */
void page_adopt(struct host *host, Phlwire__Jobs *jobs);
