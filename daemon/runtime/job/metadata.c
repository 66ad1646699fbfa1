#include "daemon/runtime/job/metadata.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/job/import.h"
#include "daemon/runtime/job/scope.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct metadata *metadata_of(struct job *job)
{
    return atomic_load_explicit(&job->metadata, memory_order_acquire);
}

COLD_PATH bool metadata_attach(struct job *job, const char *label, size_t label_size,
                               uint64_t timeout)
{
    struct metadata *metadata = calloc(1, sizeof *metadata + label_size + 1);
    if (!metadata)
        return false;
    metadata->timeout = timeout;
    if (job->flags & JOB_KEEPS_TIMES)
        metadata->times.submitted = clock_ns(CLOCK_REALTIME);
    if (label_size > 0)
        memcpy(metadata->label, label, label_size);
    /* Several descendants may be the first to log. */
    struct metadata *none = NULL;
    if (!atomic_compare_exchange_strong(&job->metadata, &none, metadata))
        free(metadata);
    return true;
}

COLD_PATH void metadata_free(struct metadata *metadata)
{
    assert(!metadata->record.meter);
    budget_free(metadata->log);
    free(metadata);
}

void metadata_keep_record(struct job *job)
{
    debug_assert(locked_user == job->task.owner->user);
    charge_init(&metadata_of(job)->record, &job->task.owner->user->records, 1);
}

void metadata_forget_record(struct job *job)
{
    charge_release(&metadata_of(job)->record);
}

bool metadata_is_record(struct job *job)
{
    const struct metadata *metadata = metadata_of(job);
    return metadata && metadata->record.meter;
}

static struct metadata *metadata_needed(struct job *job)
{
    if (!metadata_of(job))
        metadata_attach(job, NULL, 0, 0);
    return metadata_of(job);
}

void metadata_set_progress(struct job *job, uint64_t done, uint64_t total)
{
    if (job_is_imported(job)) {
        import_of(job)->ops->progress(job, done, total);
        return;
    }
    struct metadata *metadata = metadata_needed(job);
    if (!metadata)
        return;
    lock_take(&metadata->lock);
    metadata->done = done;
    metadata->total = total;
    lock_drop(&metadata->lock);
}

/* A full log loses its older half, in whole lines, so that each byte is moved once. */
static bool make_room(struct metadata *metadata, size_t more, struct budget *budget)
{
    if (metadata->log_size + more > LIMIT_LOG) {
        char *end = metadata->log + metadata->log_size;
        char *kept = (char *)rawmemchr(end - LIMIT_LOG / 2, '\n') + 1;
        metadata->log_dropped += (size_t)(kept - metadata->log);
        metadata->log_size = (size_t)(end - kept);
        memmove(metadata->log, kept, metadata->log_size);
    }
    if (metadata->log_size + more <= metadata->log_capacity)
        return true;
    size_t capacity = 2 * (metadata->log_size + more);
    char *log = budget_is_overdrawn(budget) ? NULL : budget_alloc_anyway(budget, capacity);
    if (!log)
        return false;
    if (metadata->log)
        memcpy(log, metadata->log, metadata->log_size);
    budget_free(metadata->log);
    metadata->log = log;
    metadata->log_capacity = capacity;
    return true;
}

static void log_line(struct job *root, const char *line, size_t size)
{
    if (job_is_imported(root))
        import_of(root)->ops->log(root, line, size);
    else
        metadata_append_log(root, line, size);
}

void metadata_log(struct job *job, const char *format, va_list values)
{
    char line[LIMIT_MESSAGE] = "";
    (void)vsnprintf(line, sizeof line, format, values);
    size_t size = strlen(line);
    if (size == 0 || line[size - 1] != '\n')
        line[size++] = '\n';

    log_line(job_root(job), line, size);
}

void metadata_append_log(struct job *job, const char *line, size_t size)
{
    struct metadata *metadata = metadata_needed(job);
    if (!metadata)
        return;
    lock_take(&metadata->lock);
    if (make_room(metadata, size, user_budget(job->task.owner->user))) {
        memcpy(metadata->log + metadata->log_size, line, size);
        metadata->log_size += size;
    }
    lock_drop(&metadata->lock);
}

void metadata_append_text(struct job *job, const char *text, size_t size)
{
    char line[LIMIT_MESSAGE];
    for (const char *end = text + size; text < end;) {
        size_t length = 0;
        for (; text < end && *text != '\n' && length < sizeof line - 1; text++)
            line[length++] = (char)(*text ? *text : '?');
        text += text < end && *text == '\n';
        line[length++] = '\n';
        log_line(job, line, length);
    }
}

void metadata_drop_log(struct job *job)
{
    struct metadata *metadata = metadata_of(job);
    if (!metadata)
        return;
    lock_take(&metadata->lock);
    char *log = metadata->log;
    metadata->log = NULL;
    metadata->log_dropped += metadata->log_size;
    metadata->log_size = metadata->log_capacity = 0;
    lock_drop(&metadata->lock);
    budget_free(log);
}

const char *metadata_label(struct job *job)
{
    const struct metadata *metadata = metadata_of(job);
    return metadata ? metadata->label : "";
}

void metadata_progress(struct job *job, uint64_t *done, uint64_t *total)
{
    struct metadata *metadata = metadata_of(job);
    *done = *total = 0;
    if (!metadata)
        return;
    lock_take(&metadata->lock);
    *done = metadata->done;
    *total = metadata->total;
    lock_drop(&metadata->lock);
}

struct times metadata_times(struct job *job)
{
    struct metadata *metadata = metadata_of(job);
    if (!metadata)
        return (struct times){0};
    lock_take(&metadata->lock);
    struct times times = metadata->times;
    lock_drop(&metadata->lock);
    return times;
}

size_t metadata_copy_log(struct job *job, char log[LIMIT_LOG], uint64_t *dropped)
{
    struct metadata *metadata = metadata_of(job);
    *dropped = 0;
    if (!metadata)
        return 0;
    lock_take(&metadata->lock);
    *dropped = metadata->log_dropped;
    size_t size = metadata->log_size;
    if (size > 0)
        memcpy(log, metadata->log, size);
    lock_drop(&metadata->lock);
    return size;
}
