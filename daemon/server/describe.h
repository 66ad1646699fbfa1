/* Descriptions of outcomes for replies. Each has copies of its own, since the outcome may go. */
#pragma once

#include "daemon/server/call.h"

enum detail {
    DETAIL_BRIEF,
    DETAIL_LINKS,
    DETAIL_LOG, /* and links */
};

enum {
    PAGE_WEIGHT = 1024
};

/* They last as long as the call. A description weighs 1, or more if it has many links. */
struct page {
    struct call *call;
    Phlwire__JobInfo **infos;
    size_t count, weight;
};

/* It has room for `extra` descriptions past PAGE_WEIGHT. False without memory. */
bool page_init(struct page *page, struct call *call, size_t extra);

void page_add(struct page *page, struct outcome *outcome, enum detail detail);
