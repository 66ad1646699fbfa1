/*
 * The socket to a host (proto/host.proto). Any thread may send a command, and what the socket does
 * not take at once is left for the event loop. Only the event loop asks questions, and reads the
 * host's reports (lifecycle/reports.h).
 *
 * Nothing waits for an answer. After 2 s without one the daemon logs that, and gives up on each
 * question at once until the host answers again.
 */
#pragma once

#include "daemon/remote/host/host.h"

struct question {
    /*
     * Takes over the answer, which is NULL if the host has died or is silent. It is never called
     * from inside control_ask().
     */
    void (*answered)(struct question *question, Phlwire__HostReport *answer);
    uint64_t serial, deadline;
    TAILQ_ENTRY(question) link;
};

/* Hears of an outcome in a host, until that has stopped. `info` is NULL if the host has died. */
struct watcher {
    void (*changed)(struct watcher *watcher, const Phlwire__JobInfo *info);
};

#define HOST_COMMAND(name, ...)                                                                    \
    (&(Phlwire__HostCommand){.base = PROTOBUF_C_MESSAGE_INIT(&phlwire__host_command__descriptor),  \
                             .kind = PHLWIRE__HOST_COMMAND__KIND__##name,                          \
                             __VA_ARGS__})

/* From any thread. The host reads an urgent command before any further step begins or ends. */
void control_send(struct host *host, Phlwire__HostCommand *command, bool is_urgent);

/* The rest is for the event loop. */

/*
 * Takes over the socket. `read` is called when it is readable, and `timed_out` with the host when a
 * question is overdue. Returns false without memory. Call control_close() in either case.
 */
bool control_open(struct host *host, int socket, share_function *read, event_callback_fn timed_out);

/* Closes the socket, and calls all questions and watchers with NULL. */
void control_close(struct host *host);

/* Returns false once the end of the socket, or nonsense, has been read. */
bool control_is_open(const struct host *host);

/* Tells the host whether a pause is on. */
void control_tell_pause(struct host *host);

/* Sends a command that has an answer. The question must last until its `answered` is called. */
void control_ask(struct host *host, Phlwire__HostCommand *command, struct question *question);

/* Takes over an ANSWER report, and passes it to its question. */
void control_take_answer(struct control *control, Phlwire__HostReport *report);

/* Gives up on all questions if the oldest is overdue. */
void control_expire_questions(struct host *host);

/* Follows the outcome in the answer to the WATCH command with that serial. */
void control_watch(struct host *host, uint64_t serial, struct watcher *watcher);

/* Passes a CHANGED report to its watcher. The caller keeps the report. */
void control_tell_watcher(struct control *control, const Phlwire__HostReport *report);
