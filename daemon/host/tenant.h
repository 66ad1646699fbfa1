/* What all threads of a host share. Nothing in it changes once the plugin is loaded. */
#pragma once

#include "daemon/host/protocol.h"

#include <phalanstery/plugin.h>

struct tenant {
    const phl_plugin_def *def;
    struct host_memory *memory;
    char *store;
    _Atomic uint64_t *interruptions;
};

extern struct tenant tenant;

/* TSan cannot see that the daemon orders the host's threads. This goes wherever they meet it. */
static inline void tenant_meets_daemon(void)
{
#ifdef __SANITIZE_THREAD__
    extern atomic_uint tenant_meetings;
    atomic_fetch_add(&tenant_meetings, 1);
#endif
}

/* Sends a note, and returns the answer if it is about a promise. */
int tenant_tell(const struct note *note);
