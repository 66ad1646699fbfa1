/* One request from a socket, and the reply that is being made for it. */
#pragma once

#include "daemon/base/limits.h"
#include "daemon/inspect/message_arena.h"
#include "daemon/server/session.h"

struct call {
    struct session *session; /* NULL if it has closed while the call waited */
    struct handles *handles;
    const Phlwire__Request *request;
    Phlwire__Reply reply;
    bool answered_later;
    struct outcome *outcome; /* that it is about, with a reference; or NULL */
    struct bulk_call *bulk;  /* that it waits for, or NULL: see call_bulk.h */

    /* For one that waits for hosts (inquiry.h) or for the loader. */
    struct errand errand;
    struct workqueue_item unloading;
    struct inquiry *inquiries;
    size_t questions; /* that have no answer yet */
    uint64_t serial;
    uint64_t handle;     /* for `then` to fill */
    struct error *error; /* what its handler has returned */
    /* Or NULL. It is called once all have answered, and what it returns replaces that error. */
    struct error *(*then)(struct call *call);

    /* A handler that sets this has the user's thread call it for the error, and send the reply. */
    struct error *(*on_thread)(struct call *call);
    struct plugin **plugins; /* for that, each with a reference until the reply is sent */
    size_t plugin_count;

    /* What the reply may point to. The last three are let go once it is sent. */
    unsigned char result[PHL_RESULT_MAX];
    Phlwire__Error wire_error;
    Phlwire__Welcome welcome;
    Phlwire__Settled settled;
    Phlwire__View view;
    Phlwire__Status status;
    Phlwire__Jobs jobs;
    int fds[2];
    size_t fd_count;
    struct arena arena;
    struct error *shown; /* of an outcome, for `wire_error` */
    int own_fd;          /* or -1 */
};

/* Whether serving it could hold up the event loop. */
bool call_needs_thread(struct session *session, const Phlwire__Request *request);

/* On the event loop or the user's thread. NULL if that has ended the session. */
struct call *call_begin(struct session *session, const Phlwire__Request *request);

/* On the user's thread: serves, answers and frees it, unless it needs the event loop. */
bool call_finish_early(struct call *call);

/* On the event loop: does the same, or pauses the session until its questions are answered. */
void call_end(struct call *call);

/* Counts one of those. The last one frees the call. */
void call_answered(struct call *call);

/* A handler that changes nothing, for a call that only has to wait for its user's thread. */
MUST_USE struct error *call_keep_error(struct call *call);

/* Adds one, which is answered when the loader has unloaded all that was left to it. */
void call_await_unloads(struct call *call);

/* Sends the reply, a bare one, to a request that was `answered_later`. `error` may be NULL. */
void call_answer_late(struct session *session, uint64_t serial, const struct error *error);

/*
 * Zeros and copies that last until the reply is sent. Without memory these return NULL or nothing,
 * and the call fails whatever its handler returns.
 */
static inline void *call_alloc(struct call *call, size_t size)
{
    return arena_alloc(&call->arena, size);
}

static inline ProtobufCBinaryData call_copy(struct call *call, ProtobufCBinaryData bytes)
{
    return arena_copy(&call->arena, bytes);
}

static inline void *call_messages(struct call *call, size_t count,
                                  const ProtobufCMessageDescriptor *type)
{
    return arena_messages(&call->arena, count, type);
}

/* Fails with -E2BIG if the amount is past the limit. */
MUST_USE struct error *call_within(uint64_t amount, enum limit limit);

/* -ESTALE, for the handle of that thing. */
MUST_USE struct error *call_stale(const char *what);

/* Gives a new outcome the handle that was reserved for it. NULL stands for no memory. */
MUST_USE struct error *call_put_outcome(struct call *call, uint64_t bits, enum handle_kind kind,
                                        struct outcome *outcome);

/* Copies a name, label or tag. `what` says which, for the error. */
MUST_USE struct error *call_text(ProtobufCBinaryData bytes, const char *what,
                                 char text[PHL_NAME_MAX + 1]);

/* The same for text that may not be empty. */
MUST_USE struct error *call_name(ProtobufCBinaryData bytes, const char *what,
                                 char text[PHL_NAME_MAX + 1]);

/* Whether the client is root or the daemon's own user. */
bool call_is_privileged(const struct call *call);

/* Fails with -EPERM unless it is. `deed` ends the sentence "only they may". */
MUST_USE struct error *call_needs_privilege(struct call *call, const char *deed);

/* Whether the client may see what belongs to that user. */
bool call_may_see(const struct call *call, uint32_t uid);

/* Sets the call's outcome to that with the id. False if there is none that the client may see. */
bool call_find_id(struct call *call, phl_id id);

/* The error for that. */
MUST_USE struct error *call_no_such_id(phl_id id);

/* The reply has the error that a handler returns. call.c says where each runs. */
typedef struct error *call_handler(struct call *call);

/* call_session.c */
call_handler call_hello, call_flush, call_doorbell, call_await, call_take_error, call_release,
    call_submit, call_acquire, call_external_new, call_combine, call_vigil;

/* call_plugin.c */
call_handler call_plugin_load, call_plugin_unload, call_kernel_find;

/* call_catalog.c */
call_handler call_plugins, call_kernels, call_value_info, call_values_list;

/* call_outcome.c */
call_handler call_cancel_first, call_cancel, call_complete, call_outcome_id,
    call_outcome_open_first, call_outcome_open, call_outcome_state, call_forget, call_seen;

/* call_value.c */
call_handler call_value_new, call_value_open, call_value_unlink, call_value_copy, call_value_assign,
    call_value_alias, call_value_partition, call_value_merge, call_publish, call_watch;

/* call_buffer.c */
call_handler call_buffer_resize, call_buffer_read, call_buffer_write;
void call_reply_view(struct call *call, const struct lease *lease);

/* call_io.c */
call_handler call_timer, call_file_from, call_ready;

/* call_daemon.c */
call_handler call_status, call_limits, call_sessions, call_pause, call_resume_first, call_resume;

/* call_executor.c */
call_handler call_executor_create, call_executor_destroy, call_executors, call_workers;

/* call_jobs.c */
call_handler call_job_info_first, call_job_info, call_jobs_list;

/* call_trace.c */
call_handler call_trace_start, call_trace_read, call_trace_stop;

/* Ends the trace of a session that is closing, if it has one. */
void call_forget_tracer(const struct session *session);
