/* A host's window, as data. forward/window.h has its rules. It is under the host's mutex. */
#pragma once

#include "daemon/host/protocol/error_table.h"
#include "daemon/runtime/sched/task_list.h"
#include "daemon/runtime/task/flow.h"

#include <sys/queue.h>

struct host;

enum {
    WINDOW_JOBS = 1024, /* records of one owner. More go only to a host that has run out of work */
    RECORD_CLASSES = 64,
};

#define RECORDS_SIZE ((size_t)RECORD_UNITS * RECORD_UNIT)

/*
 * A record in the shared memory, and what the daemon knows of it. The slot is used again once the
 * job has left it, the host has completed it and no interruption is on its way.
 */
struct window_slot {
    alignas(64) struct job *job; /* or NULL */
    uint64_t sequence;           /* of that job, among all that the host was sent */
    uint64_t successor;        /* the sequence of the last job that was made to wait for it, or 0 */
    struct job_record *record; /* NULL in the slot of a job that waits for room */
    uint32_t index, record_number;
    uint16_t flow, weight; /* a large record counts as several */
    uint8_t size_class;
    uint8_t executor;        /* in the host */
    bool is_out;             /* the host has yet to complete the record */
    bool is_early;           /* the job was forwarded before its turn */
    bool is_batched;         /* it is in the window's `batched` */
    bool refuses_successors; /* no job may be made to wait for it */
    bool has_messages;       /* the host has posted a message about it */
    bool is_granted;  /* its tickets are granted and its buffers accepted, but for lazy ones */
    bool has_claims;  /* it waits for lazy buffers */
    bool is_stopping; /* lifecycle/stopping.h watches it */
    bool is_pinned;   /* by `interruption`; it is set under the lock of the job's outcome */
    uint32_t errors_allowed; /* in further messages, plus one; 0 before the first */
    struct error_table *errors;
    union {
        TAILQ_ENTRY(window_slot) link; /* among the early, the batched or the waiting */
        struct window_slot *next_free;
    };
    struct overflow *overflow; /* if it has no record */
    struct host *host;
    struct work interruption;
};

TAILQ_HEAD(window_slots, window_slot);

/* The ready jobs of one flow for which there was no room. It is never empty. */
struct overflow {
    struct window_slots slots;
    uint16_t flow;
    TAILQ_ENTRY(overflow) link;
};

struct window {
    char *records;
    uint32_t records_used, records_size; /* in units */
    uint32_t units_touched;              /* since the pages were last given back */
    struct window_slot **slots;
    uint32_t slot_count, slot_capacity;
    struct window_slot *free[RECORD_CLASSES];
    struct window_slots early;       /* by sequence */
    struct window_slots batched;     /* a single-threaded host's batch, but for the first job */
    unsigned batch_sent, batch_left; /* its jobs, and those that have come back unstarted */
    unsigned batch_size;             /* of the next */
    TAILQ_HEAD(, overflow) waiting;
    uint32_t out;              /* records that the host has yet to complete */
    uint32_t queued, admitted; /* positions in the shared queue */
    uint64_t sequence;
    unsigned owners;         /* flows that have any weight */
    bool was_full;           /* a job that could have gone early is parked for lack of room */
    bool is_closed;          /* the host is draining; only the event loop sets this */
    uint32_t weights[FLOWS]; /* of each flow's records */
};

/* Returns the descriptor of the records' memory, which the caller closes, or a negative errno. */
int window_init(struct window *window);
void window_deinit(struct window *window);

/* For a job in JOB_FORWARDED. */
static inline struct window_slot *slot_of(struct job *job)
{
    return atomic_load_explicit(&job->outcome.remote, memory_order_relaxed);
}

static inline uint8_t scheduler_in_host(const struct window_slot *slot, const struct job *job)
{
    return job->kernel->def.flags & PHL_BLOCKING ? SCHEDULER_BLOCKING : slot->executor;
}

/* Returns an enum record_status, or anything if the host has damaged the record. */
static inline uint32_t slot_status(const struct window_slot *slot)
{
    return slot->record ? atomic_load(&slot->record->status) : RECORD_QUEUED;
}
