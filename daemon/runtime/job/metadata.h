/*
 * What only some jobs have: a label, a timeout, times, progress and a log. A job gets its metadata
 * when it first needs it, and keeps it until it is freed.
 */
#pragma once

#include "daemon/base/limits.h"
#include "daemon/runtime/job/job.h"

/* A job with one of these flags keeps its times. */
enum {
    JOB_KEEPS_TIMES = PHL_TIMED | PHL_DETACHED
};

/* In nanoseconds. The first three are on CLOCK_REALTIME, or 0 if they are yet to come. */
struct times {
    uint64_t submitted, started, ended;
    uint64_t run_time;
    uint64_t steps;
};

struct metadata {
    uint64_t timeout;
    struct charge record; /* counts it against the limit "records"; under the user's lock */
    struct lock lock;     /* guards all that follows but the label */
    uint64_t done, total;
    struct times times;
    char *log;
    size_t log_size, log_capacity;
    uint64_t log_dropped;
    char label[];
};

/* Gives the job metadata, unless it has some. Returns false without memory. */
bool metadata_attach(struct job *job, const char *label, size_t label_size, uint64_t timeout);
void metadata_free(struct metadata *metadata);

/*
 * A detached job, which always has metadata, counts as a record between these two calls. The caller
 * holds the user's lock.
 */
void metadata_keep_record(struct job *job);
void metadata_forget_record(struct job *job);

bool metadata_is_record(struct job *job);

/* A kernel calls these. A child logs to its root's log. Without memory they do nothing. */
void metadata_set_progress(struct job *job, uint64_t done, uint64_t total);
void metadata_log(struct job *job, const char *format, va_list values)
    __attribute__((format(printf, 2, 0)));

/* Adds a line, which ends in a newline, to the log of a job that has no parent. */
void metadata_append_log(struct job *job, const char *line, size_t size);

/* Like metadata_append_log(), for any bytes, which it cuts into lines. */
void metadata_append_text(struct job *job, const char *text, size_t size);

/* Any thread with a reference to the job may call these. */
void metadata_drop_log(struct job *job);
const char *metadata_label(struct job *job);
void metadata_progress(struct job *job, uint64_t *done, uint64_t *total);
struct times metadata_times(struct job *job);

/*
 * Copies the log without a terminator, and returns its size. `*dropped` is how many older bytes it
 * has lost.
 */
size_t metadata_copy_log(struct job *job, char log[LIMIT_LOG], uint64_t *dropped);
