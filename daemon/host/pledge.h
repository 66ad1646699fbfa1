/* A promise as its host knows it. Any thread may use it, so its calls go over the socket. */
#pragma once

#include <phalanstery/plugin.h>

#include <stdatomic.h>

struct pledge {
    phl_promise public; /* first */
    phl_id id;
    _Atomic uint64_t pending_at; /* a count of interruptions at which it was not canceled */
};

int pledge_canceled(phl_promise *promise);
int pledge_done(phl_promise *promise, const void *result, size_t size);
int pledge_fail(phl_promise *promise, int code, const char *message);
