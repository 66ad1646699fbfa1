/*
 * How a host talks to the daemon: by *messages* in the shared memory (protocol/protocol.h), and by
 * *reports* on the socket (proto/host.proto). Any thread may call these functions.
 */
#pragma once

#include "daemon/host/link/process.h"
#include "proto/host.pb-c.h"

/* The shared state of this thread if it runs jobs, and otherwise NULL. */
extern _Thread_local struct host_thread *this_host_thread;

/* Returns false without memory. */
bool ipc_init(void);

/* Posts a message with `message.size` bytes. The daemon reads it within a few milliseconds. */
void ipc_post(struct message message, const void *bytes);

/* Makes the daemon read all messages and completions now. A thread with a core waits for that. */
void ipc_flush(void);

/* Posts a message, and waits for the daemon's answer. */
void ipc_ask(struct message message, const void *bytes, struct answer *answer);

/* Wakes the daemon's event loop to read the messages and completions. */
void ipc_ring_doorbell(void);

/* Rings the doorbell from a signal handler. Returns false if the socket is in use or full. */
bool ipc_try_ring_doorbell(void);

#define HOST_REPORT(name, ...)                                                                     \
    (&(Phlwire__HostReport){.base = PROTOBUF_C_MESSAGE_INIT(&phlwire__host_report__descriptor),    \
                            .kind = PHLWIRE__HOST_REPORT__KIND__##name,                            \
                            __VA_ARGS__})

/* Sends a report. Returns false if it is too large, or if there is no memory for it. */
bool ipc_report(Phlwire__HostReport *report);
