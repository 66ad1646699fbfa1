/*
 * libphalanstery: look at a running daemon. The library makes these structs, and later versions
 * only append to them. Their strings are never NULL, and may hold any bytes that a user chose.
 */
#ifndef PHALANSTERY_INSPECT_H
#define PHALANSTERY_INSPECT_H

#include <phalanstery/client.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct phl_status {
    const char *version;   /* the daemon's */
    const char *socket;    /* the path that this connection used */
    const char *scheduler; /* "pool", or "debug:SEED" */
    uint64_t pid;
    uint64_t uptime; /* nanoseconds */
    uint64_t workers;
    uint64_t sessions; /* this and the jobs are everyone's only for root and the daemon's user */
    uint64_t plugins;  /* versions that are loaded */
    uint64_t jobs_unfinished; /* of those that clients submitted */
    uint64_t jobs_finished;
    uint64_t late_errors; /* errors that arrived after their outcome was final */
    uint64_t values;      /* this and the next two are the caller's user's alone */
    uint64_t store_bytes;
    uint64_t store_capacity;
    uint64_t hosts;       /* processes that run fenced plugins */
    uint64_t host_deaths; /* so far, other than by unloading */
    uint64_t long_steps;  /* so far */
} phl_status;

PHL_EXPORT int phl_status_get(phl_connection *connection, phl_status **status);
PHL_EXPORT void phl_status_free(phl_status *status);

/* One of the limits that phalansteryd(1) describes, as it holds for this connection. */
typedef struct phl_limit {
    const char *name;
    const char *per;  /* "user", "session", "request" or "job" */
    const char *unit; /* "bytes" or "count" */
    uint64_t value;
    uint64_t used; /* by the caller's user; 0 unless the limit is per user */
} phl_limit;

/* `limit` lasts for that call. A nonzero return from `visit` ends the listing and is returned. */
typedef int phl_limit_visitor(const phl_limit *limit, void *context);
PHL_EXPORT int phl_limits_list(phl_connection *connection, phl_limit_visitor *visit, void *context);

/* Where a job is in its life. Its outcome has a state of its own. */
enum {
    PHL_WAITING = 1,  /* for a dependency, a buffer, an outcome or its children */
    PHL_READY = 2,    /* for a worker */
    PHL_RUNNING = 3,  /* in a step */
    PHL_STOPPING = 4, /* its outcome is final but its kernel has not returned */
    PHL_ENDED = 5,
};

typedef struct phl_job_info {
    phl_id id;
    phl_id parent; /* 0 unless it is a child */
    const char *kernel;
    const char *label;
    const char *waits_for;  /* in words; "" unless the phase is PHL_WAITING */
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
    uint32_t flags;     /* PHL_RUN_ANYWAY, PHL_DETACHED */
    uint64_t long_step; /* nanoseconds that it has been in one step, if too many; else 0 */
} phl_job_info;

/* Describes one job: unfinished, detached, held by a handle or still in the history. */
PHL_EXPORT int phl_job_info_get(phl_connection *connection, phl_id job, phl_job_info **info);
PHL_EXPORT void phl_job_info_free(phl_job_info *info);

/*
 * Calls `visit` for each such job that the caller may see, in no order, fetching them a page at a
 * time. `info` lasts for that call. A nonzero return from `visit` ends the listing and is returned.
 */
typedef int phl_job_visitor(const phl_job_info *info, void *context);
PHL_EXPORT int phl_jobs_list(phl_connection *connection, phl_job_visitor *visit, void *context);

#ifdef __cplusplus
}
#endif
#endif
