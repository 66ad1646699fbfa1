/*
 * The memory that the daemon shares with a host. The two are of the same build, and so agree on it.
 * A plugin may have damaged any of it, so the daemon keeps its own copy of all that it needs again,
 * and copies the rest out before it checks it.
 *
 * The daemon writes a *record* for each job that it forwards, and puts its number in the queue. The
 * host runs the job and its descendants. It posts a *message* for whatever reaches outside that
 * tree, and at last puts the record's slot among the completions of the thread that ended it. A
 * job's messages come before its last change of status, and that before any successor starts.
 *
 * The host has a thread for each worker, which runs only while it has the turn: see turn.h.
 */
#pragma once

#include "daemon/base/limits.h"
#include "daemon/host/protocol/handoff.h"
#include "daemon/runtime/job/import.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/sched/core_source.h"
#include "daemon/runtime/thread/thread.h"

#include <stdalign.h>

enum {
    QUEUE_LENGTH = 1 << 13,
    COMPLETIONS_LENGTH = 1 << 11,
    MESSAGES_SIZE = 1 << 18,
    RECORD_UNIT = 64, /* a record's number is its offset in these */
    RECORD_UNITS = 1 << 26,
    RECORD_FIRST = 1 << 10, /* a host gives up the page before it: see sparse_map_shield() */
    TRACE_BATCH = 256,      /* entries in one report */
    BLOCKS_MAX = 64,        /* of the store, in one answer or message */
};

/* Records */

/*
 * The status of a record decides its job's fate, since each change is a compare-and-swap:
 *
 *   QUEUED  -> STARTED      the host, before the first step
 *   QUEUED  -> REVOKED      the daemon, which has the job back at once
 *   QUEUED  -> RETURNED     the host, which will not run it
 *   STARTED -> ENDED        the host, after the result and all messages
 *   STARTED -> INTERRUPTED  the daemon, for a cancel or timeout. The job ends all the same
 *
 * The values are far from what a stray write tends to leave.
 */
enum record_status {
    RECORD_QUEUED = 0x5d21b700,
    RECORD_STARTED,
    RECORD_REVOKED,
    RECORD_RETURNED,
    RECORD_ENDED,
    RECORD_INTERRUPTED,
};

enum {
    RECORD_NEEDS_BUFFERS = 1 << 0, /* an epoch is not good, and may be healed */
    RECORD_TELLS_START = 1 << 1,
    RECORD_HAS_TIMEOUT = 1 << 2,
    RECORD_IS_EARLY = 1 << 3, /* its tickets may not have been granted yet */
    RECORD_HEARS_OUTPUT =
        1 << 4, /* what the host prints is logged, or may be before the job ends */
};

/* As a result's size. So a job whose message is lost to a stray write cannot pass for done. */
enum {
    RESULT_OF_FAILURE = 0xf1
};

/*
 * The views are followed by the numbers of its predecessors' records, its arguments, its label and
 * the details of views. It starts once each predecessor has ended as done and changed nothing but
 * bytes. After any other ending it is returned.
 */
struct job_record {
    alignas(RECORD_UNIT) unsigned char host_area[128]; /* the daemon never touches it */

    _Atomic uint32_t status;
    uint32_t slot;
    phl_id id;
    uint32_t kernel; /* an index */
    uint32_t pid;
    uint32_t after_count;
    uint8_t job_flags;
    uint8_t flags;
    uint8_t result_size;
    unsigned char result[PHL_RESULT_MAX];

    uint32_t view_count, predecessor_count, args_size;
    uint16_t label_size, flow;
    struct placement placement;
    int8_t priority;
    alignas(8) struct view views[];
};

static inline uint32_t *record_predecessors(struct job_record *record)
{
    return (uint32_t *)(record->views + record->view_count);
}

static inline char *record_args(struct job_record *record)
{
    return (char *)(record_predecessors(record) + record->predecessor_count);
}

static inline size_t padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/* The child where an error began. */
struct child_copy {
    phl_id parent; /* 0 if it began elsewhere */
    struct times times;
    uint32_t flags;
    int32_t priority;
    uint32_t has_started;
    char label[PHL_NAME_MAX + 1];
};

/* An error on its way to the other process. Only its message's own length is sent. */
struct error_copy {
    phl_id origin;
    struct canceler canceler;
    struct child_copy child;
    uint32_t key; /* the same for all copies of one error, within one job */
    int32_t code;
    uint32_t state;
    char kernel[PHL_NAME_MAX + 1];
    char message[LIMIT_MESSAGE];
};

/* An error_copy of `size` bytes follows. With none, the error is that of the entry before. */
struct bad_epoch {
    uint32_t ticket;
    uint32_t size;
};

/* Messages */

/* Those from STARTED to DEPENDENCY are about the job in `slot`. */
enum message_kind {
    MESSAGE_WANT_CORES = 1, /* for the scheduler `index`; the bytes are a core_request */
    MESSAGE_FREE,           /* the bytes are offsets of blocks that the host has been given */
    MESSAGE_UNPLACE,        /* a child on the executor `index` has ended */
    MESSAGE_CHARGE,   /* the host has `first` of the limit `index` in use; answer: if it fits */
    MESSAGE_IDS,      /* `first` of them; answer: the first */
    MESSAGE_ALLOCATE, /* `second` blocks of `first` bytes on node `index`; answer: how many */
    MESSAGE_PLACE,    /* on the executor in the bytes and the node `first`; answer: a code */
    MESSAGE_WORKERS,  /* answer: how many the executor `index` has */

    MESSAGE_STARTED, /* at `first` on the monotonic clock, and `second` on the real one */
    MESSAGE_STEPPED, /* for `first` nanoseconds */
    MESSAGE_LOG,
    MESSAGE_PROGRESS,
    MESSAGE_FAILED,  /* with the error_copy in the bytes */
    MESSAGE_SEEN,    /* the error with the key `first` */
    MESSAGE_DETACH,  /* the value of access `index` gives its contents to the host */
    MESSAGE_ATTACH,  /* it has `second` bytes at the offset `first` */
    MESSAGE_EPOCH,   /* the epoch behind its ticket `first` has the error in the bytes, or none */
    MESSAGE_RELEASE, /* `first`: the job was stopping, so its error marks the epoch */
    MESSAGE_CLAIM,
    MESSAGE_TURN,       /* answer: whether its tickets are granted. The five above need that */
    MESSAGE_DEPENDENCY, /* answer: the state of its dependency `index` */
    MESSAGE_REFIT, /* the host's block at `first`, for `second` bytes; answer: if there was room */
    MESSAGE_KINDS,
};

struct message {
    uint16_t kind;
    uint16_t asker; /* the thread that waits for an answer, plus one; or 0 */
    uint32_t size;  /* of the bytes that follow, without their padding */
    uint32_t slot, index;
    uint64_t first, second;
};

union message_bytes {
    char text[LIMIT_MESSAGE];
    uint64_t offsets[BLOCKS_MAX];
    struct core_request request;
    struct error_copy error;
    unsigned char result[PHL_RESULT_MAX];
};

struct answer {
    int64_t number;
    phl_id id;                  /* of a dependency */
    uint32_t size;              /* of its result */
    struct placement placement; /* of a child */
    union message_bytes bytes;
};

/* Threads */

struct host_thread {
    alignas(128) struct turn turn;
    _Atomic uint32_t recall;
    struct turn permit;
    _Atomic int32_t permit_cpu;   /* whose worker has given the last permit */
    _Atomic uint32_t computed_ns; /* with its last permit, or 0 if it has had none */

    /* The terms of the loan, which the daemon writes before it passes the turn. */
    uint32_t records_end; /* in the queue, of those that this core has just written */
    int32_t cpu;
    uint32_t worker;
    uint8_t scheduler;
    uint8_t node;
    bool is_for_one_step;
    bool needs_permits; /* it has the turn of a blocking thread, which comes with no core */
    bool is_shared; /* its last loan was to another host, so the thread should not spin after it */
    bool may_yield; /* no other host's thread is known to compute on that core */
    bool is_contended; /* others want the core, so the thread does not wait on it for work */
    bool is_brief;     /* it comes back soon in any case */
    bool declined;     /* the thread writes this before it passes the turn back */

    _Atomic uint32_t completed; /* how many it has put among the completions */
    _Atomic uint32_t collected; /* and how many of those the daemon has taken */
    _Atomic uint32_t answered;  /* a futex that rises with each answer */
    alignas(64) struct step_status step;
    alignas(64) _Atomic uint32_t completions[COMPLETIONS_LENGTH];
    struct answer answer;

    uint8_t cpu_slot_node; /* an index */
};

struct executor_kind {
    _Atomic uint32_t generation; /* it changes only while no job of the host is placed there */
    bool steps_singly;
    atomic_bool is_all_lent; /* so asking for another core is not urgent */
    uint64_t seed;
};

struct host_memory {
    uint32_t
        thread_count; /* the last has no turn, and takes answers for the plugin's own threads */
    uint32_t cpu_slot_count, node_count;
    uint32_t first_spare; /* from that thread on, each spare pool has one for each CPU slot */
    uint32_t uid;
    uint64_t store_capacity;
    _Atomic uint64_t limits[LIMIT_COUNT];
    _Atomic uint32_t urgent_commands; /* that are unread: see runtime/job/inbox.h */
    struct executor_kind executors[SCHEDULERS];
    struct cpu_mask cpus;

    alignas(128) _Atomic uint32_t queued;
    _Atomic uint32_t urgent_end; /* the place in the queue after the last record of high priority */
    _Atomic uint32_t has_several_owners; /* whose records must then take turns */
    alignas(128) _Atomic uint32_t admitted;
    alignas(128) _Atomic uint64_t collected_at; /* on the monotonic clock */
    _Atomic uint32_t collector;                 /* the thread whose worker did that */
    alignas(128) _Atomic uint32_t posted;       /* bytes of messages */
    _Atomic uint32_t served;
    _Atomic uint32_t doorbell; /* 1 from when it is rung until the daemon looks */
    _Atomic uint32_t reports;  /* sent so far */
    _Atomic uint32_t culprit; /* the first thread whose kernel crashed or called exit(), plus one */
    _Atomic uint64_t values;  /* that its kernels have made, for `status` */

    alignas(128) _Atomic uint32_t queue[QUEUE_LENGTH];
    unsigned char messages[MESSAGES_SIZE];
    struct host_thread threads[];
};
