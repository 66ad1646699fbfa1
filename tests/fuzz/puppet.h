/*
 * A host that is no process. It has the definitions of daemon/remote/host/launcher.h and
 * daemon/host/protocol/handoff.h, so the daemon hands it a host's descriptors, and calls it where a
 * worker would wait for the turn. It is its own monitor. There is one at a time.
 */
#pragma once

#include "daemon/host/protocol/protocol.h"
#include "proto/frame.h"
#include "proto/host.pb-c.h"

enum {
    HELD_MAX = 256
};

/* A record that it has admitted and not completed, as it was then. */
struct held {
    struct job_record *record;
    uint32_t slot;
};

extern struct puppet {
    struct host_memory *memory; /* NULL while there is no host */
    size_t memory_size;
    char *records;
    int socket, monitor;
    struct event *commands, *ending;
    struct frame_reader reader;
    uint32_t admitted, posted;
    struct held held[HELD_MAX]; /* oldest first */
    size_t held_count;
} puppet;

/* Whoever pulls the strings defines these. */
void puppet_starts(void);
void puppet_is_asked(const Phlwire__HostCommand *question);
void puppet_has_core(struct handoff *handoff, uint64_t deadline);
void puppet_has_permit(struct handoff *permit, uint64_t deadline);

/* The manifest of plugin.c's kernels, of which `plain` blocks. The caller frees it. */
ProtobufCBinaryData puppet_manifest(void);

/* `fd` goes along unless it is -1. */
void puppet_report(const Phlwire__HostReport *report, int fd);

#define PUPPET_REPORT(name, ...)                                                                   \
    puppet_report(                                                                                 \
        &(Phlwire__HostReport){.base = PROTOBUF_C_MESSAGE_INIT(&phlwire__host_report__descriptor), \
                               .kind = PHLWIRE__HOST_REPORT__KIND__##name,                         \
                               __VA_ARGS__},                                                       \
        -1)

void puppet_post(const struct message *message, const void *bytes);

/* Takes what is in the queue, as far as it has room. */
void puppet_admit(void);

/* Puts any number among the completions of the first thread, which has all the loans. */
void puppet_complete(uint32_t slot);

/* Ends the job of a held record if its status allows that, and completes it. */
void puppet_finish(size_t index);

/* It is gone once the event loop has run, as it is when the daemon has killed it. */
void puppet_exit(void);
bool puppet_is_killed(void);
