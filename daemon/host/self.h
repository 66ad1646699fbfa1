/* What all threads of a host share. Nothing in it changes once the plugin is loaded. */
#pragma once

#include "daemon/host/protocol/protocol.h"
#include "daemon/host/protocol/start.h"
#include "daemon/io/event/trimmer.h"
#include "daemon/io/file/io.h"
#include "daemon/runtime/plugin/plugin.h"

struct self {
    struct host_memory *memory;
    char *records;
    struct plugin *plugin;
    bool is_single_threaded;
    struct io io;
    struct trimmer trimmer;
    struct services services;
    struct storage storage;
    struct user user; /* its keeper owns all jobs, whose flows tell them apart */
};

extern struct self self;

static inline struct job_record *record_at(uint32_t number)
{
    return (struct job_record *)(self.records + (size_t)number * RECORD_UNIT);
}

/* TSan cannot see that the daemon orders the host's threads. This goes wherever they meet it. */
static inline void meet_daemon(void)
{
#ifdef __SANITIZE_THREAD__
    extern atomic_uint meetings;
    atomic_fetch_add(&meetings, 1);
#endif
}

/* For what a host cannot go on without. The daemon then fails the jobs that have started. */
_Noreturn void give_up(const char *what, int code);
