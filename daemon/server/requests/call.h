/*
 * A *call* is one request from a socket with the reply that is being made for it. This is what its
 * handler (route.h) works with. One thread at a time has a call: the event loop or the user's.
 *
 * The reply is sent when the handler returns, unless the handler has arranged one of these:
 *
 * - It has raised `pending`, through host_query.h, call_bulk.h or for the loader. The session is
 *   paused, and the reply is sent after the last call_complete_one().
 * - It has set `on_thread`. The session is paused, and the user's thread makes and sends the reply.
 * - It has set `answered_later`. The call is freed, and call_answer_late() sends a bare reply.
 */
#pragma once

#include "daemon/base/limits.h"
#include "daemon/inspect/message_arena.h"
#include "daemon/server/session/session.h"

/* A message from a host that the reply may point into. */
struct kept_report {
    struct kept_report *next;
    Phlwire__HostReport *report; /* or NULL */
};

struct call {
    struct session *session; /* NULL if it has closed while the call waited */
    struct handles *handles;
    const Phlwire__Request *request; /* valid only until the handler returns */
    Phlwire__Reply reply;
    uint64_t serial;
    struct error *error; /* what the handler has returned */
    bool answered_later;
    struct outcome *outcome; /* a reference to the one that the request is about, or NULL */

    /* For a call that waits. */
    struct deferred_reply deferred;
    size_t pending;         /* how many host queries, loads and the like it still waits for */
    struct bulk_call *bulk; /* the bulk work among those, or NULL */
    struct workqueue_item unloading;
    /* Or NULL. It is called once nothing is pending, and what it returns replaces `error`. */
    struct error *(*then)(struct call *call);
    uint64_t handle; /* for `then` to fill */

    /* Or NULL. It is called on the user's thread, and what it returns replaces `error`. */
    struct error *(*on_thread)(struct call *call);
    struct plugin **plugins; /* references for `on_thread`, which last until the reply is sent */
    size_t plugin_count;

    /* What the reply may point to. The call owns all of it but `fds`. */
    unsigned char result[PHL_RESULT_MAX];
    Phlwire__Error wire_error;
    Phlwire__Welcome welcome;
    Phlwire__Settled settled;
    Phlwire__View view;
    Phlwire__Status status;
    Phlwire__Jobs jobs;
    int fds[2];
    size_t fd_count;
    struct message_arena arena;
    struct kept_report *reports;
    struct error *shown; /* an outcome's error, which `wire_error` points into; or NULL */
    int own_fd;          /* or -1 */
};

/* A call's life */

/* NULL without memory. */
struct call *call_new(struct session *session, const Phlwire__Request *request);

/* Runs `then`, sends the reply and frees the call. */
void call_finish(struct call *call);

/* Pauses the session, and finishes the call by way of its `on_thread`. */
void call_finish_on_thread(struct call *call);

/* Lowers `pending` by one. At zero it finishes the call and resumes the session. */
void call_complete_one(struct call *call);

/* Raises `pending` until the loader has unloaded all that it has been given so far. */
void call_await_unloads(struct call *call);

/* A `then` or `on_thread` that changes nothing, for a call that only has to wait its turn. */
MUST_USE struct error *call_keep_error(struct call *call);

/* Sends a bare reply to a request that was `answered_later`. `error` is borrowed, or NULL. */
void call_answer_late(struct session *session, uint64_t serial, const struct error *error);

/* Making the reply */

/*
 * These return zeroed or copied memory that lasts until the reply is sent. Without memory they
 * return NULL or no bytes, and the call then fails whatever its handler returns.
 */
static inline void *call_alloc(struct call *call, size_t size)
{
    return message_arena_alloc(&call->arena, size);
}

static inline ProtobufCBinaryData call_copy(struct call *call, ProtobufCBinaryData bytes)
{
    return message_arena_copy(&call->arena, bytes);
}

static inline void *call_messages(struct call *call, size_t count,
                                  const ProtobufCMessageDescriptor *type)
{
    return message_arena_messages(&call->arena, count, type);
}

/* Takes over a host's report until the call is freed. False, with it freed, without memory. */
bool call_keep_report(struct call *call, Phlwire__HostReport *report);

/* Puts what lease_view() has given into the reply. */
void call_reply_view(struct call *call, const uint64_t view[4]);

/* Takes over a new outcome for the handle that was reserved for it. Fails if `outcome` is NULL. */
MUST_USE struct error *call_put_outcome(struct call *call, uint64_t bits, enum handle_kind kind,
                                        struct outcome *outcome);

/* Checking the request */

/* Fails with -E2BIG if the amount is past the limit. */
MUST_USE struct error *call_within(uint64_t amount, enum limit limit);

/* Returns -ESTALE for a handle. `what` is the thing that it should have stood for. */
MUST_USE struct error *call_stale(const char *what);

/* Checks a name, label or tag, and copies it into `text`. `what` says which, for the error. */
MUST_USE struct error *call_text(ProtobufCBinaryData bytes, const char *what,
                                 char text[PHL_NAME_MAX + 1]);

/* Like call_text(), but it also fails if the text is empty. */
MUST_USE struct error *call_name(ProtobufCBinaryData bytes, const char *what,
                                 char text[PHL_NAME_MAX + 1]);

/* Whether the client is root or the daemon's own user. */
bool call_is_privileged(const struct call *call);

/* Fails with -EPERM unless the client is privileged. `action` ends the sentence "only they may". */
MUST_USE struct error *call_needs_privilege(struct call *call, const char *action);

/* Whether the client may see what belongs to that user. */
bool call_may_see(const struct call *call, uint32_t uid);

/* Sets `call->outcome` to the one with that id. False if there is none that the client may see. */
bool call_find_id(struct call *call, phl_id id);

/* Returns the error for an id that call_find_id() has not found. */
MUST_USE struct error *call_no_such_id(phl_id id);
