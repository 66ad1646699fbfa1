/*
 * One client's connection, and the user that it belongs to.
 *
 * The event loop makes, closes and frees sessions. Requests run on it, on the user's thread
 * (offloading.h) and, from the ring, on workers, one at a time under the user's lock. A closed
 * session stays until its jobs have ended.
 */
#pragma once

#include "daemon/io/event/closer.h"
#include "daemon/io/event/loop_share.h"
#include "daemon/runtime/plugin/plugin_registry.h"
#include "daemon/runtime/user/user.h"
#include "daemon/server/credit.h"
#include "daemon/server/handles.h"
#include "daemon/server/inheritance.h"
#include "daemon/server/workqueue.h"

struct account {
    struct user user;
    struct store *store;
    struct credit_pool credit;
    struct meter sessions;    /* that are open, whether or not they have said hello */
    uint64_t finished_before; /* the jobs of sessions that are gone */
    struct file_count files;
    struct closer closer;
    struct server *server;
    struct loop_share share;
    struct workqueue thread;
    struct inheritance inheritance;
    struct workqueue short_bulk, long_bulk;
    GQueue unseen; /* references to jobs, oldest first: see unseen.h */
    LIST_ENTRY(account) link;
};

#define CLOSER_IS_FULL "too many descriptors that the user has sent are waiting to be closed"

/* A request that is answered later. */
struct errand {
    void (*abandon)(struct errand *errand); /* the session is closing */
    bool outlasts_process; /* it is sure to end, so what the client sent after it is still served */

    /* For session_offload() and session_await_lock(). */
    struct workqueue_item item;
    struct session *session;
    void (*run)(struct errand *errand);
    void (*proceed)(struct errand *errand);
};

enum {
    VIGILS_MAX = 16
};

/* What the client's threads have said that they sleep on. */
struct vigils {
    size_t count;
    struct vigil {
        uint64_t handle;
        phl_id id; /* 0 for all the session's jobs */
    } list[VIGILS_MAX];
};

struct session {
    struct owner owner;
    uint64_t awaited; /* the client wants to hear when so many jobs have finished, or 0 */
    bool closed;      /* these two change under the owner's lock */

    alignas(64) struct channel channel;
    struct handles handles;
    _Atomic uint64_t head; /* of the ring; these two change under the user's lock */
    uint32_t batches_admitted;
    _Atomic uint32_t batches_placed;
    struct credit credit;
    uint64_t max_members; /* as in its Welcome */

    bool polled; /* these two under the lock of the polled rings */
    TAILQ_ENTRY(session) polled_link;

    /* These are the event loop's, and the user's thread's while `item` is with that. */
    struct frame_reader reader;
    struct backlog unserved;
    Phlwire__Request *request; /* that is decoded and not yet served, or NULL */
    struct call *call;         /* which that thread has begun for it, or NULL */
    uint64_t ring_due;         /* the position up to which the ring is to be admitted */
    uint64_t ring_done;        /* and up to which it is known to be */
    bool was_paused;           /* when the thread got it */

    /* The rest is the event loop's. */
    struct server *server;
    struct account *account;
    uint64_t number;
    uint64_t opened;      /* when */
    struct charge charge; /* against the limit "sessions", until it is closed */
    struct vigils vigils;
    struct plugin_registry plugins;
    struct event *readable, *exited, *attention;
    struct share_entry entry;
    struct workqueue_item item;
    unsigned items_out; /* with the user's thread: its own and its errand's */
    bool greeted;
    bool came_during_drain;
    bool ends_with_daemon; /* it is set before the session closes */
    bool is_listening;     /* `readable` is pending */
    bool request_is_large; /* it may be, since the thread has decoded it */
    bool has_exited;       /* its process */
    bool is_closing;       /* it stays so once it is closed */
    bool has_unloaded;     /* a trusted plugin, for which its next reply waits */
    struct errand *errand; /* the request that all later ones wait for, or NULL */
    uint64_t head_at_tick;
    struct session *next_stalled;
    LIST_ENTRY(session) link;
};

/* Takes over the socket unless it fails. False without memory. */
bool session_open(struct server *server, struct account *account, int socket, pid_t pid);

/*
 * Ends the session after what is in its ring. It is freed later, on the event loop. One that is
 * with its user's thread must be silent, and ends when it comes back.
 */
void session_close(struct session *session);

/* Whether its client has gone, which the event loop may not have noticed yet. */
bool session_is_deserted(const struct session *session);

/* Closes a descriptor that the client has sent, and ends the session if too many wait for that. */
void session_discard(struct session *session, int fd);

/* Its own plugin of that name, or else the kept or built-in one. NULL if there is none. */
struct plugin *session_find_plugin(struct session *session, const char *name);

/* Asks for a Progress event. */
void session_await(struct session *session, uint64_t finished);

/* Serving: requests.c */

void requests_init(struct session *session);

/* Its socket, its process or its channel has news. */
void session_serve(struct session *session);

/* Has what its ring now holds admitted soon. */
void session_admit_soon(struct session *session);

/* Serves no request on the socket until session_resume(). */
void session_pause(struct session *session, struct errand *errand);
void session_resume(struct session *session);

/*
 * For a paused session. Calls `run` on the user's thread, and then `proceed` on the event loop. The
 * errand is not abandoned meanwhile.
 */
void session_offload(struct session *session, void (*run)(struct errand *errand),
                     void (*proceed)(struct errand *errand));

/* The same, but it only waits until the loop may take the user's lock, which may be at once. */
void session_await_lock(struct session *session, void (*proceed)(struct errand *errand));

static inline void session_lock(struct session *session)
{
    user_lock(session->owner.user);
}

/* Also runs the work that was deferred under the lock. */
static inline void session_unlock(struct session *session)
{
    user_unlock(session->owner.user);
    defer_run();
}
