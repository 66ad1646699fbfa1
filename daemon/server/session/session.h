/*
 * One client's connection.
 *
 * The event loop opens, closes and frees sessions (daemon/server/session_open.h, session_close.h).
 * Requests run on the loop, on the user's thread (offloading.h) and, if they come from the ring, on
 * workers, one at a time under the user's lock. A closed session stays until its jobs have ended.
 * The functions are for the event loop unless they say otherwise.
 */
#pragma once

#include "daemon/server/session/account.h"
#include "daemon/server/session/handles.h"

/* A request that is answered later. The session is *paused* until then: its later requests wait. */
struct deferred_reply {
    void (*abandon)(struct deferred_reply *deferred); /* called if the session closes first */
    /* It is sure to end, so the requests behind it are served even if the client has exited. */
    bool outlasts_process;

    /* Private to session_offload(). */
    struct workqueue_item item;
    struct session *session;
    void (*run)(struct deferred_reply *deferred);
    void (*proceed)(struct deferred_reply *deferred);
};

enum {
    WAIT_EDGES_MAX = 16
};

/*
 * What the client's threads have said that they sleep on: its edges in the wait-for graph. Without
 * them, a cycle through a leased buffer or an external outcome could not be seen.
 */
struct wait_edges {
    size_t count;
    struct wait_edge {
        uint64_t handle;
        phl_id id; /* of the outcome, or 0 for all the session's jobs */
    } list[WAIT_EDGES_MAX];
};

struct session {
    struct owner owner;
    uint64_t awaited; /* the client wants to hear when so many jobs have finished, or 0 */
    bool closed;      /* `awaited` and this change under the owner's lock */

    alignas(64) struct channel channel;
    struct handles handles;
    _Atomic uint64_t head; /* of the ring; this and the next change under the user's lock */
    uint32_t batches_admitted;
    _Atomic uint32_t batches_placed;
    struct credit credit;
    uint64_t max_members; /* as in its Welcome */

    bool polled; /* this and the next are under the ring poller's lock */
    TAILQ_ENTRY(session) polled_link;

    /* These belong to the event loop, or to the user's thread while that has `item`. */
    struct frame_reader reader;
    struct backlog unserved;
    Phlwire__Request *request; /* decoded and not yet served, or NULL */
    struct call *call;         /* that the user's thread has begun for it, or NULL */
    uint64_t ring_due;         /* the position up to which the ring is to be admitted */
    uint64_t ring_done;        /* the position up to which it is known to be admitted */
    bool was_paused;           /* `deferred` was set when the user's thread got the session */

    /* The rest belongs to the event loop. */
    struct server *server;
    struct account *account;
    /* Clients see this one. `owner.number` differs, since it also counts the detached owners. */
    uint64_t number;
    uint64_t opened;      /* by now_ns() */
    struct charge charge; /* against the limit "sessions", until it is closed */
    struct wait_edges wait_edges;
    struct plugin_registry plugins;
    struct event *readable, *exited, *wakeup;
    struct share_entry entry;
    struct workqueue_item item;
    unsigned items_out; /* how many of `item` and `deferred->item` the user's thread has */
    bool greeted;
    bool came_during_drain;
    bool ends_with_daemon;           /* the daemon's stop closes it, and not its client */
    bool is_reading;                 /* `readable` is pending */
    bool request_is_large;           /* `request` may be large: the user's thread decoded it */
    bool has_exited;                 /* the client's process has exited */
    bool is_closing;                 /* set by session_close(), and never cleared */
    bool has_unloaded;               /* it has released a trusted plugin; its next reply waits */
    struct deferred_reply *deferred; /* that all later requests wait for, or NULL */
    /* These two are for the ring poller's tick. */
    uint64_t head_at_tick;
    struct session *next_stalled;
    LIST_ENTRY(session) link;
};

/* From any thread: takes the user's lock. */
static inline void session_lock(struct session *session)
{
    user_lock(session->owner.user);
}

/* Drops the user's lock, and runs the work that was deferred under it. */
static inline void session_unlock(struct session *session)
{
    user_unlock(session->owner.user);
    defer_run();
}

/* On the user's thread: waits for the lock in the loop's place, since a worker may hold it long. */
void session_wait_until_unlocked(struct session *session);

/* Whether its client has gone, which the event loop may not have noticed yet. */
bool session_is_disconnected(const struct session *session);

/* Closes a descriptor that the client has sent, and ends the session if too many wait for that. */
void session_discard_fd(struct session *session, int fd);

/* Returns its own plugin of that name, or else the kept or built-in one, or NULL. */
struct plugin *session_find_plugin(struct session *session, const char *name);

/* Progress */

/* The owner's `progressed` callback. Tells the client how many of its jobs have finished. */
void session_report_progress(struct owner *owner);

/* Sends a Progress event once so many jobs have finished, or at once for 0. */
void session_await(struct session *session, uint64_t finished);

struct job_counts {
    uint64_t unfinished, finished;
};

/*
 * Adds up the jobs that clients have submitted: one user's, or everyone's for NULL. It first makes
 * the workers report their completions.
 */
struct job_counts sessions_count_jobs(struct server *server, const struct account *only);

/* Asking to be served. The loop that does so is daemon/server/serve.c. */

/* Serves it now or in its user's next turn, because its socket, process or channel has changed. */
void session_serve(struct session *session);

/* On the thread that serves it: has the ring admitted up to there before the next request. */
void session_raise_ring_due(struct session *session, uint64_t position);

/* Has all that its ring now holds admitted soon. */
void session_admit_soon(struct session *session);

/* Stops watching its socket for input. */
void session_stop_reading(struct session *session);

/* Deferred replies */

/* Serves no request on the socket until session_resume(). The caller keeps `deferred` so long. */
void session_pause(struct session *session, struct deferred_reply *deferred);
void session_resume(struct session *session);

/*
 * For a paused session: calls `run` on the user's thread, and then `proceed` on the event loop. The
 * deferred reply is not abandoned meanwhile.
 */
void session_offload(struct session *session, void (*run)(struct deferred_reply *deferred),
                     void (*proceed)(struct deferred_reply *deferred));

/* For a paused session: calls `proceed` when the loop may take the user's lock, perhaps at once. */
void session_await_lock(struct session *session, void (*proceed)(struct deferred_reply *deferred));
