/*
 * A root is a forwarded job that has started here: an imported job (runtime/job/import.h), and the
 * way from it back to the daemon. Its owner uses it, and where this says so its descendants and the
 * reader of commands.
 */
#pragma once

#include "daemon/host/protocol/error_table.h"
#include "daemon/host/self.h"

struct root {
    struct import import;
    struct job *job;
    struct job_record *record;
    atomic_bool has_turn;     /* the daemon has granted its tickets */
    atomic_bool is_irregular; /* it has changed more than bytes, so its successors go back */
    bool is_commanded;        /* a command has reached it; under the lock of its record's node */

    bool is_listening; /* see output.h */

    /* These are under roots_mutex, unless it has no buffers and no command has reached it. */
    bool has_ended;
    struct error_table *errors;
    struct error *interruption; /* that the daemon has sent */
    struct mirror *mirrors;
    struct buffer *no_buffers; /* what the job had before */
};

extern pthread_mutex_t roots_mutex;

static inline struct root *root_of(const struct job *job)
{
    return container_of(import_of(job), struct root, import);
}

static inline struct message root_message(const struct root *root, enum message_kind kind)
{
    return (struct message){.kind = kind, .slot = root->record->slot};
}

/* Makes the job of a record, which has not started. NULL without memory. */
struct job *root_new(struct job_record *record, const struct task *task,
                     const struct import_ops *ops);

/* Its status is now RECORD_STARTED. */
void root_run(struct job *job);

/* Posts what is left to say of a job that has ended. Returns whether its successors may run. */
bool root_report_end(struct job *job);

/* Drops the job's own reference, once no command can find it any more. */
void root_free(struct job *job);

/* For a job that has been commanded. `data` is as in the command. */
void root_interrupt(struct job *job, const void *data, size_t size);

/* The import_ops that only pass something on. */
void root_log(struct job *job, const char *line, size_t size);
void root_progress(struct job *job, uint64_t done, uint64_t total);
void root_step_ended(struct job *job, uint64_t duration);
void root_fetch_dependency(struct job *job, size_t index);

/* From any thread. Precedes a message about its buffers or dependencies. */
void root_await_turn(struct root *root);

/* From any thread. Posts the message with the error, or with none for NULL, as its bytes. */
void root_post_error(struct root *root, struct message message, struct error *error);

/* Under roots_mutex. The root keeps the reference. */
struct error *root_take_error(struct root *root, const struct error_copy *copy);
