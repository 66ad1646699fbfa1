/* What all threads of a host share. The fields are set by the time that the plugin is loaded. */
#pragma once

#include "daemon/host/protocol/protocol.h"
#include "daemon/host/protocol/start.h"
#include "daemon/io/event/io_context.h"
#include "daemon/io/event/trimmer.h"
#include "daemon/runtime/plugin/plugin.h"

struct host_process {
    struct host_memory *memory;
    char *records;
    struct plugin *plugin;
    bool is_single_threaded;
    int cancel_signal; /* or 0 */
    pthread_t first_thread;
    struct io io;
    struct trimmer trimmer;
    struct services services;
    struct storage storage;
    struct user user; /* its detached owner has all jobs, and flows tell the sessions apart */
};

extern struct host_process this_host;

static inline struct job_record *record_at(uint32_t number)
{
    return (struct job_record *)(this_host.records + (size_t)number * RECORD_UNIT);
}

/*
 * TSan cannot see that the daemon orders the host's threads. So a thread calls this wherever it
 * passes something to the daemon or gets something from it.
 */
static inline void sync_with_daemon(void)
{
#ifdef __SANITIZE_THREAD__
    extern atomic_uint daemon_syncs;
    atomic_fetch_add(&daemon_syncs, 1);
#endif
}

/* Prints "cannot WHAT" and exits. The daemon then fails the jobs that have started. */
_Noreturn void host_fatal(const char *what, int code);
