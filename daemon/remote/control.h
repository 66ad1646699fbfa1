/*
 * The socket to a host. Any thread may send a command, and what the socket does not take at once is
 * left for the event loop. That alone reads reports, and asks questions.
 */
#pragma once

#include "daemon/io/event/backlog.h"
#include "daemon/io/event/loop_share.h"
#include "daemon/remote/window.h"
#include "proto/host.pb-c.h"

#include <event2/event.h>
#include <glib.h>

struct question {
    /*
     * Takes over the answer. That is NULL if the host has died, or has not answered for some
     * seconds. It is never called from inside control_ask().
     */
    void (*answered)(struct question *question, Phlwire__HostReport *answer);
    uint64_t serial, deadline;
    TAILQ_ENTRY(question) link;
};

/* Hears of an outcome in a host, until it has stopped. `info` is NULL if the host has died. */
struct watcher {
    void (*changed)(struct watcher *watcher, const Phlwire__JobInfo *info);
};

struct control {
    pthread_mutex_t mutex; /* guards the next four */
    struct byte_queue output;
    struct backlog unsent;
    struct event *writable; /* NULL once it is closed */
    bool is_blocked;

    struct event *readable, *impatience;
    struct share_entry entry;
    struct frame_reader reader;
    struct backlog unread;
    uint32_t reports;
    uint64_t serial;
    TAILQ_HEAD(, question) questions; /* oldest first */
    GHashTable *watchers;             /* by the serial of their question */
    bool is_silent;                   /* it has left a question unanswered, and all since */
};

#define HOST_COMMAND(name, ...)                                                                    \
    (&(Phlwire__HostCommand){.base = PROTOBUF_C_MESSAGE_INIT(&phlwire__host_command__descriptor),  \
                             .kind = PHLWIRE__HOST_COMMAND__KIND__##name,                          \
                             __VA_ARGS__})

/* Takes over the socket. False without memory. Either way, control_close() follows. */
bool control_open(struct host *host, int socket);

/* For a process that has ended: reads what it has said. */
void control_drain(struct host *host);

/* Leaves all questions unanswered. */
void control_close(struct host *host);

/* False once it has read the end of the socket, or nonsense. */
bool control_is_open(const struct host *host);

/* Reads the reports that have been sent, and returns how many reads that took. */
unsigned control_catch_up(struct host *host);

void control_ask(struct host *host, Phlwire__HostCommand *command, struct question *question);

/* From the answer to a WATCH. */
void control_watch(struct host *host, uint64_t serial, struct watcher *watcher);

/* From any thread. An urgent command is read before any further step begins or ends. */
void control_send(struct host *host, Phlwire__HostCommand *command, bool is_urgent);

/* These are under the host's mutex. */
void control_start_thread(struct host *host, unsigned index, int cpu);
void control_interrupt(struct host *host, struct slot *slot);
void control_grant(struct host *host, struct slot *slot, size_t index);
