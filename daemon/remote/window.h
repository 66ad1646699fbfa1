/*
 * The jobs that have been forwarded to one host. All of it is under the host's mutex.
 *
 * Such a job is not parked. It keeps its tickets, whose signals add up in its gate, and its outcome
 * is OUTCOME_FORWARDED, so that a cancel goes by the status of its record. It leaves the window
 * either unstarted, to wait at its gate again, or ended, to retire once its tickets are granted.
 */
#pragma once

#include "daemon/host/protocol/error_table.h"
#include "daemon/runtime/sched/task_list.h"
#include "daemon/runtime/task/flow.h"

#include <sys/queue.h>

struct host;

enum {
    WINDOW_JOBS = 1024, /* of one owner. More go only to a host that has run out */
    RECORD_CLASSES = 64,
};

/*
 * A record, and what the daemon knows of it. It is used again once the job has left, the host has
 * completed it and no interruption is on its way. One of a job that waits for room has no record.
 */
struct slot {
    alignas(64) struct job *job; /* or NULL */
    uint64_t sequence;           /* of that job, among all that the host was sent */
    uint64_t successor; /* the sequence of the last job that was made to wait for it, or 0 */
    struct job_record *record;
    uint32_t index, record_number;
    uint16_t flow, weight;
    uint8_t size_class;
    uint8_t executor;  /* in the host */
    bool is_out;       /* the host has yet to complete it */
    bool is_early;     /* it was forwarded before its turn */
    bool is_irregular; /* no job may be made to wait for it */
    bool has_spoken;   /* there has been a message about it */
    bool has_turn;     /* its tickets are granted and its buffers judged, but for lazy ones */
    bool has_claims;
    bool is_suspect;         /* see stopping.h */
    bool is_pinned;          /* by `interruption`; it is set under the lock of the job's outcome */
    uint32_t errors_allowed; /* in further messages, plus one; 0 before the first */
    struct error_table *errors;
    union {
        TAILQ_ENTRY(slot) link; /* among the early or the waiting */
        struct slot *next_free;
    };
    struct overflow *overflow; /* if it has no record */
    struct host *host;
    struct work interruption;
};

TAILQ_HEAD(slots, slot);

/* The ready jobs of one flow for which there was no room. It is never empty. */
struct overflow {
    struct slots slots;
    uint16_t flow;
    TAILQ_ENTRY(overflow) link;
};

struct window {
    char *records;
    uint32_t records_used, records_size; /* in units */
    uint32_t units_touched;              /* since the pages were last given back */
    struct slot **slots;
    uint32_t slot_count, slot_capacity;
    struct slot *free[RECORD_CLASSES];
    struct slots early; /* by sequence */
    TAILQ_HEAD(, overflow) waiting;
    uint32_t out; /* records that the host has yet to complete */
    uint32_t queued, admitted;
    uint64_t sequence;
    unsigned owners; /* flows that have any weight */
    bool was_full;   /* so a job that could have gone early waits at its gate */
    bool is_closed;  /* it takes no more; only the event loop sets this */
    uint32_t weights[FLOWS];
};

/* Returns the descriptor of its records, which the caller closes, or a negative errno. */
int window_init(struct window *window);
void window_deinit(struct window *window);

static inline struct slot *slot_of(struct job *job)
{
    return atomic_load_explicit(&job->outcome.remote, memory_order_relaxed);
}

static inline uint8_t scheduler_in_host(const struct slot *slot, const struct job *job)
{
    return job->kernel->def.flags & PHL_BLOCKING ? SCHEDULER_BLOCKING : slot->executor;
}

static inline uint32_t slot_status(const struct slot *slot)
{
    return slot->record ? atomic_load(&slot->record->status) : RECORD_QUEUED;
}

/* A slot with a record of at least that size, or with none for 0. NULL if there is no room. */
struct slot *window_take_slot(struct host *host, size_t size);

/* Adds to what the records of a flow count for. */
void window_weigh(struct host *host, uint16_t flow, int weight);

/* Puts the job into the slot. False, with the slot free again, if its outcome is final. */
bool window_attach(struct slot *slot, struct job *job);

/* Attaches the job to a new slot without a record. NULL without memory, or if its outcome is final.
 */
struct slot *window_keep_waiting(struct host *host, struct job *job);

/* Takes a job that has not started out of its slot, and returns it. */
struct job *window_detach(struct slot *slot);

/* From now on no job is made to wait for this one. */
void window_isolate(struct slot *slot);

/* Takes back the jobs that may be waiting in the host for this one. */
void window_revoke_successors(struct slot *slot);

/*
 * The host has completed the record. A job that has ended is appended. False if that is nonsense.
 */
bool window_complete(struct host *host, uint32_t index, struct task_list *ended);

/* Takes a job out ahead of its completion if it has ended. Its messages have been served. */
void window_take_if_ended(struct slot *slot, uint32_t status, struct task_list *ended);

/* The host is dead, and its messages have been served. */
void window_close(struct host *host, struct task_list *ended);

/* Unless the job has started, it goes back to wait in the daemon, as do those that wait for it. */
void window_take_back(struct slot *slot);

/* The same for all. It is closed, so from now on no job starts in the host. */
void window_take_all_back(struct window *window);

/* Gives the pages of a past burst back, if the window is empty. */
void window_trim(struct window *window);

/* The rest is called without the mutex. */

/* Ends the jobs, each in its turn. The caller is between worker_enter() and worker_leave(). */
void window_retire(struct task_list *ended);

/* The `intercept` of a remote kernel. */
int window_intercept(struct job *job);

/* The `pass_on` of inspect/priority.h. False if the job is in no window. */
bool window_pass_on_priority(struct job *job);

/* If the job is in a window, locks its host, takes a reference to that and returns the slot. */
struct slot *window_find(struct job *job);

/* Undoes that. */
void window_let_go(struct slot *slot);
