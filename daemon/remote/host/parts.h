/* The smaller parts of struct host. Each names the module that works on it. */
#pragma once

#include "daemon/host/protocol/protocol.h"
#include "daemon/io/event/backlog.h"
#include "daemon/remote/host/remote_data.h"
#include "proto/frame.h"
#include "proto/host.pb-c.h"

/* See control.h. */
struct control {
    pthread_mutex_t mutex; /* guards the next four */
    struct byte_queue output;
    struct backlog unsent;
    struct event *writable; /* NULL once the socket is closed */
    bool is_blocked;        /* `writable` is pending */

    /* The event loop's. */
    struct event *readable, *question_timer;
    struct fair_entry reading;
    struct frame_reader reader;
    struct backlog unread;
    uint32_t reports;                 /* read so far */
    uint64_t serial;                  /* of the last question */
    TAILQ_HEAD(, question) questions; /* oldest first */
    GHashTable *watchers;             /* by the serial of their question */
    bool is_silent;                   /* a question has timed out, and no answer has come since */
};

/* See monitor.h. */
struct monitor {
    struct lock lock; /* guards closing the socket */
    int socket;       /* or -1 */

    /* The event loop's. */
    struct event *readable;
    struct fair_entry reading;
    struct frame_reader reader;
    Phlwire__MonitorReport *ending; /* how the host has ended, or NULL */
    bool has_gone;                  /* the monitor has ended without that report */
};

enum {
    ID_RANGES = 256
};

/* See resources/resources.h. It is under the host's mutex. */
struct resources {
    struct id_block id_ranges[ID_RANGES]; /* a ring of the last ones that the host was given */
    uint8_t next_id_range;
    GHashTable *blocks;   /* sizes by offset */
    unsigned allocations; /* that have no answer yet */
    uint64_t jobs;        /* its part of the limit "jobs" */
    struct charge memory;
    uint32_t placements[SCHEDULERS]; /* of its children, which keep those executors */
    bool has_node[UINT8_MAX + 1];    /* it has been sent a value that is bound there */
};

/* See forward/isolation.h. It is under the host's mutex. */
struct isolation {
    struct event *timer;
    bool is_held;  /* long steps held all threads of `default` at the last check */
    bool is_due;   /* the next check comes soon */
    bool has_news; /* a session may be waiting that the last move has not seen */

    unsigned spares_used; /* no higher spare pool has been given out */
    struct {
        uint16_t flow;
        uint32_t generation;
    } spares[SPARES_MAX];

    /* A *move* takes back the jobs of waiting sessions, which then go to other threads. */
    bool is_moving;
    struct work move;
    bool is_stopped; /* the last move was because the process was stopped */
    size_t room;     /* how many more hosts the move may ask for */
};

/* See lifecycle/stopping.h. */
struct stopping_jobs {
    struct event *tick;
    _Atomic uint64_t period;
    struct work take_back;

    /* Under the host's mutex. */
    bool has_news;       /* a job in the window has been interrupted since the last tick */
    bool has_taken_back; /* the host is draining, and the jobs that had not started have left it */

    /* The event loop's. */
    bool may_kill; /* this tick has not yet searched the window for a wanted job */
    size_t count;
    TAILQ_HEAD(, stopping_job) jobs;
};
