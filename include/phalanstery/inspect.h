/*
 * libphalanstery: look at a running daemon, and pause or trace it. The library makes these structs,
 * and later versions only append to them. Their strings are never NULL, and may hold any bytes that
 * a user chose. Durations are nanoseconds.
 *
 * A function called phl_..._list() calls `visit` for each item that the caller may see. The item
 * lasts for that call, which may use the connection. A nonzero return from `visit` ends the listing
 * and is returned. The daemon goes on meanwhile, so a listing is not a snapshot.
 */
#ifndef PHALANSTERY_INSPECT_H
#define PHALANSTERY_INSPECT_H

#include <phalanstery/client.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The daemon */

typedef struct phl_status {
    const char *version;   /* the daemon's */
    const char *socket;    /* the path that this connection used */
    const char *scheduler; /* "pool", or "debug:SEED" */
    uint64_t uptime;
    uint64_t workers;
    uint64_t sessions; /* this and the jobs are everyone's only for root and the daemon's user */
    uint64_t plugins;  /* versions that have been loaded from files and are still there */
    uint64_t jobs_unfinished; /* of those that clients submitted */
    uint64_t jobs_finished;
    uint64_t late_errors; /* errors that arrived after their outcome was final */
    uint64_t values;      /* this and the next two are the caller's user's alone */
    uint64_t store_bytes;
    uint64_t store_capacity;
    uint64_t hosts;       /* processes that run fenced plugins */
    uint64_t host_deaths; /* so far, other than by unloading */
    uint64_t long_steps;  /* so far */
    uint64_t jobs_failed; /* these two are among the finished */
    uint64_t jobs_canceled;
    uint32_t pid;
    uint32_t paused; /* these two are 0 or 1 */
    uint32_t tracing;
} phl_status;

PHL_EXPORT int phl_status_get(phl_connection *connection, phl_status **status);
PHL_EXPORT void phl_status_free(phl_status *status);

/* The memory of a user who has connected since the daemon started. */
typedef struct phl_user_info {
    uint64_t sessions;
    uint64_t values; /* this and the next two are as in that user's phl_status */
    uint64_t store_bytes;
    uint64_t store_capacity;
    uint64_t store_resident; /* the store's pages, with those that are about to be given back */
    uint64_t memory_bytes;   /* of the limit "memory" */
    uint32_t uid;
} phl_user_info;

/* Root and the daemon's user see all, in the order in which they first connected. */
typedef int phl_user_visitor(const phl_user_info *info, void *context);
PHL_EXPORT int phl_users_list(phl_connection *connection, phl_user_visitor *visit, void *context);

/* One of the limits that phalansteryd(1) describes, as it holds for this connection. */
typedef struct phl_limit_info {
    const char *name;
    const char *per;  /* "user", "session", "request", "job" or "daemon" */
    const char *unit; /* "bytes" or "count" */
    uint64_t value;
    uint64_t used; /* by the caller's user if it is per user, by all if per daemon, or else 0 */
} phl_limit_info;

typedef int phl_limit_visitor(const phl_limit_info *info, void *context);
PHL_EXPORT int phl_limits_list(phl_connection *connection, phl_limit_visitor *visit, void *context);

typedef struct phl_worker_info {
    uint32_t index;
    uint32_t busy;        /* 1 while it is in a step */
    phl_id job;           /* whose step that is, or 0 if there is none that the caller may see */
    const char *kernel;   /* of that job, or "" */
    uint64_t steps;       /* so far */
    const char *executor; /* "blocking" for a thread of blocking kernels */
    int32_t cpu;          /* that it is pinned to, or -1 */
    int32_t node;         /* its NUMA node, or -1 */
} phl_worker_info;

/* In the order of their indexes. */
typedef int phl_worker_visitor(const phl_worker_info *info, void *context);
PHL_EXPORT int phl_workers_list(phl_connection *connection, phl_worker_visitor *visit,
                                void *context);

typedef struct phl_executor_info {
    const char *name;
    const char *scheduler;
    const uint32_t *workers; /* their indexes */
    size_t worker_count;
    uint64_t jobs_unfinished; /* that named it; always 0 for "default" */
    uint32_t leaving;         /* 1 if it has been destroyed, and only finishes those */
} phl_executor_info;

/* "default" comes first. */
typedef int phl_executor_visitor(const phl_executor_info *info, void *context);
PHL_EXPORT int phl_executors_list(phl_connection *connection, phl_executor_visitor *visit,
                                  void *context);

/* Flags of a session. */
enum {
    PHL_SESSION_RINGS = 1 << 0,     /* it submits through shared memory */
    PHL_SESSION_CLOSED = 1 << 1,    /* its client has gone, and its jobs are stopping */
    PHL_SESSION_FINISHING = 1 << 2, /* a thread has been in phl_finish() for a while */
    PHL_SESSION_OWN = 1 << 3,       /* it is the caller's */
};

typedef struct phl_session_info {
    uint64_t number; /* counts up from 1 while the daemon lives */
    uint32_t uid;
    uint32_t pid;
    uint64_t age;
    uint64_t jobs_unfinished; /* detached ones aside */
    uint64_t jobs_finished;
    const phl_id *awaited; /* outcomes and buffers that its threads have slept on for a while */
    size_t awaited_count;
    uint32_t flags;
} phl_session_info;

/* Oldest first. */
typedef int phl_session_visitor(const phl_session_info *info, void *context);
PHL_EXPORT int phl_sessions_list(phl_connection *connection, phl_session_visitor *visit,
                                 void *context);

/*
 * While the daemon is paused it takes jobs, and runs only the steps of jobs that are stopping.
 * Only root and the daemon's user may call these. Both return 1 if they changed the state, else 0.
 */
PHL_EXPORT int phl_pause(phl_connection *connection);
PHL_EXPORT int phl_resume(phl_connection *connection);

/* Plugins and kernels */

typedef struct phl_plugin_info {
    const char *name;
    const char *path;   /* the absolute path that its file had, or "" for the built-in plugin */
    uint64_t loaded_at; /* when, in nanoseconds since 1970 */
    uint64_t kernel_count;
    uint64_t session; /* the number of the session that alone finds it, or 0 with PHL_KEEP */
    uint32_t flags;   /* PHL_TRUSTED, PHL_KEEP */
} phl_plugin_info;

/* The plugins that some session can find by name, in no order. */
typedef int phl_plugin_visitor(const phl_plugin_info *info, void *context);
PHL_EXPORT int phl_plugins_list(phl_connection *connection, phl_plugin_visitor *visit,
                                void *context);

/* The type that a listing gives to a field which PHL_ARRAY_FIELD() declared. */
enum {
    PHL_ARRAY = 6
};

typedef struct phl_field_info {
    const char *name;
    uint64_t offset; /* in the arguments */
    uint64_t size;
    uint32_t type; /* PHL_INT to PHL_TEXT, or PHL_ARRAY */
    /* These are 0 unless it is an array. */
    uint64_t element_count;
    uint32_t element_type; /* PHL_INT to PHL_BOOL */
    uint32_t element_size;
} phl_field_info;

typedef struct phl_operand_info {
    const char *name;
    const char *type;  /* the tag that the value must have, or "" for any */
    uint32_t right;    /* PHL_READ, PHL_WRITE or PHL_OVERWRITE */
    uint64_t repeated; /* 1 if it stands for any number of accesses, even none, and else 0 */
} phl_operand_info;

typedef struct phl_kernel_info {
    const char *name; /* "plugin.kernel" */
    const char *summary;
    const phl_field_info *const *fields; /* NULL if it takes any arguments */
    size_t field_count;
    uint64_t args_size;                      /* if it has `fields` */
    const phl_operand_info *const *operands; /* NULL if it takes any accesses */
    size_t operand_count;
    uint32_t blocking; /* 0 or 1 */
} phl_kernel_info;

/* The kernels that phl_kernel_find() finds on this connection, in no order. */
typedef int phl_kernel_visitor(const phl_kernel_info *info, void *context);
PHL_EXPORT int phl_kernels_list(phl_connection *connection, phl_kernel_visitor *visit,
                                void *context);

/* Jobs and other outcomes */

/* What an outcome stands for. */
enum {
    PHL_KIND_JOB = 1,
    PHL_KIND_EXTERNAL = 2, /* the process `pid` completes it */
    PHL_KIND_PROMISE = 3,  /* the plugin of `kernel` completes it, for the job `parent` */
    PHL_KIND_TIMER = 4,    /* of the job `parent`, or else of the process `pid` */
    PHL_KIND_ALL = 5,      /* these three have their members in `after` while they are pending */
    PHL_KIND_ANY = 6,
    PHL_KIND_STOP = 7,
    PHL_KIND_BUFFER = 8,     /* of the process `pid`; it is done when granted */
    PHL_KIND_WATCH = 9,      /* for the name in `label` */
    PHL_KIND_READINESS = 10, /* of a file; `label` says for what, as "a pipe to be readable" */
    PHL_KIND_IO = 11,        /* a read or write that Linux is doing for the job `parent` */
};

/* Where a job is in its life. Its outcome has a state of its own. */
enum {
    PHL_WAITING = 1,  /* for a dependency, a buffer, an outcome, its children or a resume */
    PHL_READY = 2,    /* for a worker */
    PHL_RUNNING = 3,  /* in a step */
    PHL_STOPPING = 4, /* its outcome is final but its kernel has not returned */
    PHL_ENDED = 5,
};

/* The states of a ticket, which is one place in a value's queue. */
enum {
    PHL_QUEUED = 1,  /* its turn has not come */
    PHL_GRANTED = 2, /* it has its turn, and keeps later epochs waiting */
    PHL_RETIRED = 3,
};

/*
 * One place in one queue. A plain value has one queue, which its aliases share. So has each part of
 * it, and each buffer that a job has lent to its children. An access has one ticket. An access to
 * the whole of a partitioned value has one more for each part, until it retires.
 *
 * A writer begins the epoch after that of the ticket before it, and a reader shares that one's.
 * Epoch 0 is what the queue began with. Epochs count modulo 2^31, and queues modulo 2^30.
 */
typedef struct phl_ticket {
    uint64_t queue; /* its number, never 0 */
    uint64_t epoch;
    uint32_t access;   /* the index among the job's accesses */
    uint32_t writes;   /* 0 or 1 */
    uint32_t stand;    /* PHL_QUEUED, PHL_GRANTED or PHL_RETIRED */
    uint32_t released; /* 1 if its job waits and has let it go, so that only children can have it */
} phl_ticket;

/* What a blocker is. */
enum {
    PHL_BY_OUTCOME = 1,  /* the one with the id `subject` */
    PHL_BY_QUEUE = 2,    /* whoever has a granted ticket in the queue with the number `subject` */
    PHL_BY_CHILDREN = 3, /* those whose `parent` it is; `subject` says how many */
    PHL_BY_PAUSE = 4,
};

/* One thing that a job or outcome is waiting for now. */
typedef struct phl_blocker {
    uint32_t by;
    uint32_t access; /* with PHL_BY_QUEUE, the index among the job's accesses */
    uint64_t subject;
} phl_blocker;

/* A job, or an outcome of another kind, whose phase is never PHL_READY or PHL_RUNNING. */
typedef struct phl_job_info {
    phl_id id;
    phl_id parent; /* 0 unless it is a child, a promise or a timer */
    const char *kernel;
    const char *label;
    const char *waits_for;  /* its first few blockers in words, or "" */
    const char *log;        /* lines that end in a newline; "" in a listing */
    const phl_error *error; /* NULL unless it failed or was canceled */
    const void *result;
    size_t result_size;
    uint64_t progress_done;
    uint64_t progress_total;
    uint32_t uid; /* of the client that submitted it or its ancestor */
    uint32_t pid;
    int32_t state;
    int32_t phase;
    int32_t priority;
    uint32_t flags;     /* PHL_RUN_ANYWAY, PHL_DETACHED, PHL_TIMED */
    uint64_t long_step; /* how long it has been in one step, if that is too long; else 0 */
    uint32_t kind;
    uint32_t started;    /* 1 once its kernel has been called */
    uint64_t log_offset; /* the bytes that were dropped before `log` to keep it short */

    /* For a job that is timed or detached, and else 0. The first three count from 1970. */
    uint64_t submitted_at;
    uint64_t started_at;
    uint64_t ended_at;
    uint64_t run_time; /* in those of its own steps that have returned */
    uint64_t steps;

    /* Its links, which phl_jobs_list() leaves out. */
    const phl_id *after;
    size_t after_count;
    const phl_ticket *const *tickets;
    size_t ticket_count;
    const phl_blocker *const *blockers;
    size_t blocker_count;
    uint32_t links_cut; /* 1 if it has over 4096 of one of those, and the rest are missing */
} phl_job_info;

/*
 * Describes a job that is unfinished, detached, held by a handle or still in the history, or any
 * other outcome that exists.
 */
PHL_EXPORT int phl_job_info_get(phl_connection *connection, phl_id job, phl_job_info **info);
PHL_EXPORT void phl_job_info_free(phl_job_info *info);

/* All such jobs, in no order. They are fetched a page at a time, so no other client is stalled. */
typedef int phl_job_visitor(const phl_job_info *info, void *context);
PHL_EXPORT int phl_jobs_list(phl_connection *connection, phl_job_visitor *visit, void *context);

/* The same with their links, and with the outcomes of all other kinds. */
PHL_EXPORT int phl_outcomes_list(phl_connection *connection, phl_job_visitor *visit, void *context);

/* Named values, which are always those of the caller's user */

/* Flags of such a value. */
enum {
    PHL_VALUE_CONSTRUCTED = 1 << 0, /* it has `size` bytes */
    PHL_VALUE_BUSY = 1 << 1, /* a writer has it or a part, so its size and error are not known */
};

typedef struct phl_value_info {
    const char *name;
    const char *type;
    uint64_t version; /* of the name */
    uint64_t size;
    const phl_error *error; /* NULL unless the current epoch, or a part's, failed or was canceled */
    uint64_t queue;         /* the number of its queue, as tickets have it */
    uint64_t epoch;         /* the last that has been enrolled there */
    const uint64_t *part_queues; /* NULL in a listing */
    size_t part_count;
    uint32_t flags;
    int32_t node; /* the NUMA node that it is bound to, or -1 */
} phl_value_info;

PHL_EXPORT int phl_value_info_get(phl_connection *connection, const char *name,
                                  phl_value_info **info);
PHL_EXPORT void phl_value_info_free(phl_value_info *info);

/* In the order of their names' bytes, a page at a time. */
typedef int phl_value_visitor(const phl_value_info *info, void *context);
PHL_EXPORT int phl_values_list(phl_connection *connection, phl_value_visitor *visit, void *context);

/* Tracing, for root and the daemon's user, on one connection at a time */

/* Flags of a trace. */
enum {
    PHL_TRACE_JOBS = 1 << 0, /* also describe each job that ends, with its links */
};

typedef struct phl_trace_step {
    phl_id job;
    phl_id parent;
    const char *kernel;
    const char *label;
    uint64_t start; /* on CLOCK_MONOTONIC */
    uint64_t duration;
    uint32_t worker;
    uint32_t uid;
    uint32_t pid;
} phl_trace_step;

typedef struct phl_trace_page {
    const phl_trace_step *const *steps; /* those of one worker come in their order */
    size_t step_count;
    const phl_job_info *const *jobs;
    size_t job_count;
    uint64_t lost; /* steps and jobs since the last page for which there was no room */
} phl_trace_page;

/*
 * From now on the daemon records each step as it returns, and keeps up to 131072 steps and jobs for
 * each worker until they are read. -EBUSY if a trace is running. It ends with the session.
 */
PHL_EXPORT int phl_trace_start(phl_connection *connection, uint32_t flags);

/* Takes some of what has been recorded, and never waits. An empty page means that this was all. */
PHL_EXPORT int phl_trace_read(phl_connection *connection, phl_trace_page **page);
PHL_EXPORT void phl_trace_page_free(phl_trace_page *page);

/* Stops the recording. What it holds can be read until any session starts another. */
PHL_EXPORT int phl_trace_stop(phl_connection *connection);

#ifdef __cplusplus
}
#endif
#endif
