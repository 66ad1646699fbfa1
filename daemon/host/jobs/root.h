/*
 * A *root* is a forwarded job that has started in this host: an imported job (import.h), with what
 * it needs to report to the daemon. Its children use its plugin and its buffers, wait only inside
 * its tree, and die with it. So the whole tree stays in the host, where spawning and waiting are
 * function calls.
 *
 * A root belongs to the thread that controls its job. Its descendants and the reader of commands
 * use only the functions and fields whose comments allow that.
 */
#pragma once

#include "daemon/host/link/process.h"
#include "daemon/host/protocol/error_table.h"

struct root {
    struct import import;
    struct job *job;
    struct job_record *record;
    atomic_bool has_tickets; /* the daemon has granted its tickets */
    atomic_bool
        hands_back_successors; /* it has changed more than bytes, so its successors go back */
    bool is_commanded;         /* graph_find_root() has returned it; under its node's lock */

    bool is_listening; /* it gets what kernels print: see output.h */

    /* The rest is under roots_mutex, unless the root has no buffers and `is_commanded` is false. */
    bool has_ended;
    struct error_table *errors;
    struct error *interruption; /* the cancel or timeout that the daemon has sent */
    struct mirror *mirrors;
    struct buffer *saved_buffers; /* the job's `buffers` before it got mirrors */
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

/* Makes the job of a record, without starting it. Returns NULL without memory. */
struct job *root_new(struct job_record *record, const struct task *task,
                     const struct import_ops *ops);

/* Starts the job and runs its first step. The record's status has become RECORD_STARTED. */
void root_run(struct job *job);

/* Passes on the result or errors of a job that has ended. Returns whether successors may run. */
bool root_report_end(struct job *job);

/* Drops the job's own reference, once graph_find_root() can no longer return it. */
void root_free(struct job *job);

/* Fails or cancels a job from graph_find_root(). `data` is the error_copy of the command. */
void root_interrupt(struct job *job, const void *data, size_t size);

/* These implement struct import_ops by messages to the daemon. */
void root_log(struct job *job, const char *line, size_t size);
void root_progress(struct job *job, uint64_t done, uint64_t total);
void root_step_ended(struct job *job, uint64_t duration);
bool root_has_turn(struct job *job, size_t index);
void root_fetch_dependency(struct job *job, size_t index);

/*
 * From any thread. Makes a message about one of the job's buffers or dependencies. It first waits
 * until the daemon has granted the job's tickets, as it must have before any such message.
 */
struct message root_message_about(struct root *root, enum message_kind kind, size_t index);

/* From any thread. Posts the message with a copy of the error, if there is one, as its bytes. */
void root_post_error(struct root *root, struct message message, struct error *error);

/* Returns the error that a copy stands for. The root keeps the reference. Under roots_mutex. */
struct error *root_take_error(struct root *root, const struct error_copy *copy);
