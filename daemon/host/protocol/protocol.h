/*
 * The memory that the daemon shares with a host. Both are of the same build (see `host_interface`
 * in host/local.mk), and so agree on its layout. A plugin may have damaged any of it. So the daemon
 * keeps its own copy of all that it needs again, copies the rest out before it checks it, and kills
 * a host whose data makes no sense.
 *
 * The daemon writes a *record* for each job that it forwards, and puts the record's number in the
 * queue. The host runs the job and its descendants. It posts a *message* for whatever reaches
 * outside that tree. In the end it adds the record's slot to the *completions* of the thread that
 * ended the job. A job's messages come before its last change of status, and that comes before any
 * successor starts.
 *
 * The host has a thread for each worker, which runs while that worker has handed its core to it:
 * see handoff.h.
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
    RECORD_UNIT = 64, /* a record's number is its offset in these units */
    RECORD_UNITS = 1 << 26,
    RECORD_FIRST = 1 << 10, /* the page before it is a guard: see sparse_map_shield() */
    TRACE_BATCH = 256,      /* entries in one report */
    BLOCKS_MAX = 64,        /* blocks of the store in one answer or message */
};

/* Records */

/*
 * Each change of a record's status is a compare-and-swap, so the status alone decides what becomes
 * of the job:
 *
 *   QUEUED  -> STARTED      the host, before the first step
 *   QUEUED  -> REVOKED      the daemon, which has the job back at once
 *   QUEUED  -> RETURNED     the host, which will not run it
 *   STARTED -> ENDED        the host, after the result and all messages
 *   STARTED -> INTERRUPTED  the daemon, for a cancel or timeout; the host still completes it
 *
 * If the host dies, a job that is QUEUED or RETURNED waits for the next host. One that is STARTED
 * fails with -EOWNERDEAD, one that is INTERRUPTED ends with the daemon's error, and one that is
 * ENDED ends as the host said.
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
    RECORD_NEEDS_BUFFERS = 1 << 0, /* an epoch is not good, and the job may repair it */
    RECORD_REPORTS_START = 1 << 1,
    RECORD_HAS_TIMEOUT = 1 << 2,
    RECORD_IS_EARLY = 1 << 3,    /* its tickets may not have been granted yet */
    RECORD_LOGS_OUTPUT = 1 << 4, /* printed output is logged, or may be before the job ends */
    RECORD_IS_BATCHED = 1 << 5,  /* it is returned unless its single-threaded host has no root */
};

/* A failed job's `result_size`, so that it cannot pass for done if its message is lost. */
enum {
    RESULT_OF_FAILURE = 0xf1
};

/*
 * A forwarded job. Its views are followed by the numbers of its predecessors' records, its
 * arguments, its label and the details of the views. It starts once each predecessor has ended as
 * done and has changed nothing but bytes. If one ends in any other way, the record is returned.
 */
struct job_record {
    alignas(RECORD_UNIT) unsigned char host_area[128]; /* the daemon never touches it */

    _Atomic uint32_t status;
    uint32_t slot;
    phl_id id;
    uint32_t kernel; /* its index in the plugin */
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

/* Describes the child job where an error began. */
struct child_copy {
    phl_id parent; /* 0 if the error began in no child */
    struct times times;
    uint32_t flags;
    int32_t priority;
    uint32_t has_started;
    char label[PHL_NAME_MAX + 1];
};

/* An error on its way to the other process. `message` is sent only up to its terminator. */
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

/*
 * An epoch with an error. An error_copy of `size` bytes follows. If that is 0, the error is that of
 * the entry before.
 */
struct bad_epoch {
    uint32_t ticket;
    uint32_t size;
};

/* Messages */

/*
 * "The bytes" follow the struct message. The kinds from STARTED to DEPENDENCY are about the job in
 * `slot`. Those from DETACH to CLAIM need that job's tickets to have been granted.
 */
enum message_kind {
    MESSAGE_WANT_CORES = 1, /* for the scheduler `index`; the bytes are a core_request */
    MESSAGE_FREE,           /* the bytes are offsets of blocks that the host has been given */
    MESSAGE_UNPLACE,        /* a child on the executor `index` has ended */
    MESSAGE_CHARGE,         /* the host uses `first` of limit `index`; answer: whether it fits */
    MESSAGE_IDS,            /* asks for `first` ids; answer: the lowest */
    MESSAGE_ALLOCATE,       /* `second` blocks of `first` bytes on node `index`; answer: how many */
    MESSAGE_PLACE,   /* a child, on the executor in the bytes and node `first`; answer: a code */
    MESSAGE_WORKERS, /* answer: how many workers the executor `index` has */

    MESSAGE_STARTED, /* at `first` on the monotonic clock, and `second` on the real one */
    MESSAGE_STEPPED, /* a step took `first` nanoseconds */
    MESSAGE_LOG,
    MESSAGE_PROGRESS,
    MESSAGE_FAILED,  /* with the error_copy in the bytes */
    MESSAGE_SEEN,    /* a kernel has looked at the error with the key `first` */
    MESSAGE_DETACH,  /* the value of access `index` gives its contents to the host */
    MESSAGE_ATTACH,  /* that value now has `second` bytes at the offset `first` */
    MESSAGE_EPOCH,   /* the epoch behind ticket `first` has the error in the bytes, or none */
    MESSAGE_RELEASE, /* releases the access; with `first`, the job's error marks the epoch */
    MESSAGE_CLAIM,
    MESSAGE_GRANTED,         /* answer: whether the job's tickets have been granted */
    MESSAGE_TURN,            /* answer: whether the turn of the lazy access has come */
    MESSAGE_DEPENDENCY,      /* answer: the state of the job's dependency `index` */
    MESSAGE_RESIZE_IN_PLACE, /* resizes the block `first` to `second` bytes; answer: whether it fit
                              */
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
    phl_id id;                  /* of a dependency, or the lowest of MESSAGE_IDS */
    uint32_t size;              /* of a dependency's result */
    struct placement placement; /* of a child */
    union message_bytes bytes;
};

/* Threads */

struct host_thread {
    alignas(128) struct handoff handoff;
    _Atomic uint32_t recall;
    struct handoff permit;
    _Atomic int32_t permit_cpu;   /* the processor of the worker that gave the last permit */
    _Atomic uint32_t computed_ns; /* how long it ran on its last permit, or 0 */

    /* The terms of the loan, which the daemon writes before it hands the core over. */
    uint32_t records_end; /* the queue's position after those that this core has just written */
    int32_t cpu;
    uint32_t worker;
    uint8_t scheduler;
    uint8_t node;
    bool is_for_one_step;
    bool needs_permits; /* the loan is from a blocking thread, and so comes with no core */
    bool is_shared;     /* the last loan was to another host, so the thread should not spin after */
    bool may_yield;     /* no other host's thread is known to compute on that core */
    bool is_contended;  /* others want the core, so the thread does not wait on it for work */
    bool is_brief;      /* the thread gives the core back soon in any case */
    bool declined;      /* the thread writes this before it hands the core back */

    _Atomic uint32_t completed; /* how many slots the thread has added to `completions` */
    _Atomic uint32_t collected; /* how many of those the daemon has taken */
    _Atomic uint32_t answered;  /* a futex that rises with each answer */
    alignas(64) struct step_status step;
    alignas(64) _Atomic uint32_t completions[COMPLETIONS_LENGTH];
    struct answer answer;

    uint8_t cpu_slot_node; /* the index of its CPU slot's NUMA node */
};

struct executor_kind {
    _Atomic uint32_t generation; /* it changes only while no job of the host is placed there */
    bool steps_singly;
    atomic_bool is_all_lent; /* all its cores are lent, so asking for another is not urgent */
    uint64_t seed;
};

struct host_memory {
    /* The last entry of `threads` gets no core, and takes answers for threads that run no jobs. */
    uint32_t thread_count;
    uint32_t cpu_slot_count, node_count;
    uint32_t first_spare; /* from this index on, each spare pool has a thread for each CPU slot */
    uint32_t uid;
    uint64_t store_capacity;
    _Atomic uint64_t limits[LIMIT_COUNT];
    _Atomic uint32_t urgent_commands; /* not 0 while some are unread: see inbox.h */
    struct executor_kind executors[SCHEDULERS];
    struct cpu_mask cpus;

    alignas(128) _Atomic uint32_t queued;
    _Atomic uint32_t urgent_end; /* the queue's position after the last high-priority record */
    _Atomic uint32_t has_several_owners; /* then the host must be fair between their records */
    alignas(128) _Atomic uint32_t admitted;
    /* When completions were last collected, on CLOCK_MONOTONIC. */
    alignas(128) _Atomic uint64_t collected_at;
    _Atomic uint32_t collector; /* the thread whose worker collected them */
    /* Bytes of messages that the host has written, and that the daemon has read. */
    alignas(128) _Atomic uint32_t posted;
    _Atomic uint32_t served;
    _Atomic uint32_t doorbell; /* 1 from when the host rings it until the daemon reads */
    _Atomic uint32_t reports;  /* how many the host has sent on the socket */
    /* The index, plus one, of the first thread whose kernel crashed or called exit(). */
    _Atomic uint32_t crashed_thread;
    _Atomic uint64_t values; /* how many its kernels have made, for `phalanstery status` */

    alignas(128) _Atomic uint32_t queue[QUEUE_LENGTH];
    unsigned char messages[MESSAGES_SIZE];
    struct host_thread threads[];
};
