/* What a host tells the daemon, and asks of it. All of it is for any thread. */
#pragma once

#include "daemon/host/self.h"
#include "proto/host.pb-c.h"

/* That of a thread which runs jobs, and NULL in any other. */
extern _Thread_local struct host_thread *own_thread;

/* False without memory. */
bool uplink_init(void);

/* The daemon reads it within a few milliseconds. `bytes` are as many as the message says. */
void uplink_post(struct message message, const void *bytes);

/* Has the daemon read all messages and completions so far. A thread with a core waits for that. */
void uplink_hurry(void);

void uplink_ask(struct message message, const void *bytes, struct answer *answer);

/* Has the event loop read them. */
void uplink_ring(void);

/* The same for a signal handler. False if the socket is in use or full. */
bool uplink_try_to_ring(void);

#define HOST_REPORT(name, ...)                                                                     \
    (&(Phlwire__HostReport){.base = PROTOBUF_C_MESSAGE_INIT(&phlwire__host_report__descriptor),    \
                            .kind = PHLWIRE__HOST_REPORT__KIND__##name,                            \
                            __VA_ARGS__})

/* Sends it over the socket. False if it is too large, or there is no memory for it. */
bool uplink_report(Phlwire__HostReport *report);
