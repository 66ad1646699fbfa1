#include "daemon/core/notes.h"

#include "daemon/core/clock.h"
#include "daemon/core/family.h"
#include "daemon/core/import.h"
#include "daemon/core/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct notes *notes_of(struct job *job)
{
    return atomic_load_explicit(&job->notes, memory_order_acquire);
}

COLD_PATH bool notes_attach(struct job *job, const char *label, size_t label_size, uint64_t timeout)
{
    struct notes *notes = calloc(1, sizeof *notes + label_size + 1);
    if (!notes)
        return false;
    notes->timeout = timeout;
    if (job->flags & JOB_KEEPS_TIMES)
        notes->course.submitted = clock_ns(CLOCK_REALTIME);
    if (label_size > 0)
        memcpy(notes->label, label, label_size);
    /* Several descendants may be the first to log. */
    struct notes *none = NULL;
    if (!atomic_compare_exchange_strong(&job->notes, &none, notes))
        free(notes);
    return true;
}

COLD_PATH void notes_free(struct notes *notes)
{
    budget_free(notes->log);
    free(notes);
}

static struct notes *notes_needed(struct job *job)
{
    if (!notes_of(job))
        notes_attach(job, NULL, 0, 0);
    return notes_of(job);
}

void notes_set_progress(struct job *job, uint64_t done, uint64_t total)
{
    if (job_is_imported(job)) {
        import_of(job)->ops->progress(job, done, total);
        return;
    }
    struct notes *notes = notes_needed(job);
    if (!notes)
        return;
    lock_take(&notes->lock);
    notes->done = done;
    notes->total = total;
    lock_drop(&notes->lock);
}

/* A full log loses its older half, in whole lines, so that each byte is moved once. */
static bool make_room(struct notes *notes, size_t more, struct budget *budget)
{
    if (notes->log_size + more > LIMIT_LOG) {
        char *end = notes->log + notes->log_size;
        char *kept = (char *)rawmemchr(end - LIMIT_LOG / 2, '\n') + 1;
        notes->log_dropped += (size_t)(kept - notes->log);
        notes->log_size = (size_t)(end - kept);
        memmove(notes->log, kept, notes->log_size);
    }
    if (notes->log_size + more <= notes->log_capacity)
        return true;
    size_t capacity = 2 * (notes->log_size + more);
    char *log = budget_is_overdrawn(budget) ? NULL : budget_alloc_anyway(budget, capacity);
    if (!log)
        return false;
    if (notes->log)
        memcpy(log, notes->log, notes->log_size);
    budget_free(notes->log);
    notes->log = log;
    notes->log_capacity = capacity;
    return true;
}

static void log_line(struct job *root, const char *line, size_t size)
{
    if (job_is_imported(root))
        import_of(root)->ops->log(root, line, size);
    else
        notes_append_log(root, line, size);
}

void notes_log(struct job *job, const char *format, va_list values)
{
    char line[LIMIT_MESSAGE] = "";
    (void)vsnprintf(line, sizeof line, format, values);
    size_t size = strlen(line);
    if (size == 0 || line[size - 1] != '\n')
        line[size++] = '\n';

    log_line(job_root(job), line, size);
}

void notes_append_log(struct job *job, const char *line, size_t size)
{
    struct notes *notes = notes_needed(job);
    if (!notes)
        return;
    lock_take(&notes->lock);
    if (make_room(notes, size, domain_budget(job->task.owner->domain))) {
        memcpy(notes->log + notes->log_size, line, size);
        notes->log_size += size;
    }
    lock_drop(&notes->lock);
}

void notes_append_text(struct job *job, const char *text, size_t size)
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

void notes_drop_log(struct job *job)
{
    struct notes *notes = notes_of(job);
    if (!notes)
        return;
    lock_take(&notes->lock);
    char *log = notes->log;
    notes->log = NULL;
    notes->log_dropped += notes->log_size;
    notes->log_size = notes->log_capacity = 0;
    lock_drop(&notes->lock);
    budget_free(log);
}

const char *notes_label(struct job *job)
{
    const struct notes *notes = notes_of(job);
    return notes ? notes->label : "";
}

void notes_progress(struct job *job, uint64_t *done, uint64_t *total)
{
    struct notes *notes = notes_of(job);
    *done = *total = 0;
    if (!notes)
        return;
    lock_take(&notes->lock);
    *done = notes->done;
    *total = notes->total;
    lock_drop(&notes->lock);
}

struct course notes_course(struct job *job)
{
    struct notes *notes = notes_of(job);
    if (!notes)
        return (struct course){0};
    lock_take(&notes->lock);
    struct course course = notes->course;
    lock_drop(&notes->lock);
    return course;
}

size_t notes_copy_log(struct job *job, char log[LIMIT_LOG], uint64_t *dropped)
{
    struct notes *notes = notes_of(job);
    *dropped = 0;
    if (!notes)
        return 0;
    lock_take(&notes->lock);
    *dropped = notes->log_dropped;
    size_t size = notes->log_size;
    if (size > 0)
        memcpy(log, notes->log, size);
    lock_drop(&notes->lock);
    return size;
}
