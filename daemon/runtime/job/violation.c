#include "daemon/runtime/job/violation.h"

#include "daemon/base/limits.h"
#include "daemon/runtime/job/import.h"
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/job/signature.h"
#include "daemon/runtime/job/worker.h"

#include <errno.h>
#include <stdlib.h>

/* What a job has of one value, through a view or a buffer. All zeros if it has no data. */
struct held {
    struct red_zones zones; /* of the whole contents, in the mapping that its kernel uses */
    struct region region;
    bool reads_only;
    bool checks_header;
    bool checks_trailer;
};

static struct held held_in_view(const struct import *import, const struct view *view)
{
    if (unlikely(view->offset == VIEW_EMPTY))
        return (struct held){0};
    bool reads_only = view_right(view) == PHL_READ;
    return (struct held){
        .zones = view_red_zones(import, view),
        .region = view_region(view),
        .reads_only = reads_only,
        .checks_header = mode_needs_undamaged(view->mode, view->touched),
        .checks_trailer = !reads_only && view->touched && view_owns_trailer(view),
    };
}

static struct held held_in_buffer(const struct buffer *buffer)
{
    if (unlikely(!buffer || buffer->state != BUFFER_HELD || !buffer->value->base->data))
        return (struct held){0};
    bool reads_only = buffer_right(buffer) == PHL_READ;
    return (struct held){
        .zones = buffer_red_zones(buffer),
        .region = buffer_region(buffer),
        .reads_only = reads_only,
        .checks_header = mode_needs_undamaged(buffer->mode, buffer->replaced),
        .checks_trailer = !reads_only && buffer->touched && value_owns_trailer(buffer->value),
    };
}

static size_t held_count(struct job *job)
{
    return job->has_views ? import_of(job)->view_count : scope_buffer_count(job);
}

static struct held held_at(struct job *job, size_t index)
{
    return job->has_views ? held_in_view(import_of(job), &import_of(job)->views[index])
                          : held_in_buffer(scope_buffer(job, index));
}

static bool is_damaged(struct held held)
{
    return held.checks_header && held.zones.size > 0 && !header_is_intact(held.zones);
}

static bool has_broken_trailer(struct held held)
{
    return held.checks_trailer && held.zones.size > 0 && !trailer_is_intact(held.zones);
}

/*
 * Whether this value's own writer ran past its end. Another value's overrun breaks both canaries.
 */
static bool was_overrun(struct held held)
{
    return has_broken_trailer(held) && header_is_intact(held.zones);
}

static bool is_intact(struct held held)
{
    return !is_damaged(held) && !has_broken_trailer(held);
}

/* Building messages without snprintf(), which a signal handler may not call */

struct text {
    char *at;
    size_t room; /* at least 1 */
};

static void add(struct text *text, const char *words)
{
    for (; *words && text->room > 1; text->room--)
        *text->at++ = *words++;
    *text->at = '\0';
}

static void add_number(struct text *text, size_t number)
{
    char digits[24] = "";
    char *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    add(text, first);
}

static void add_buffer(struct text *text, const struct job *job, size_t index)
{
    add(text, "buffer ");
    add_number(text, index);
    if (job->kernel->def.operands && index < job_submitted_accesses(job)) {
        add(text, " (\"");
        add(text, job_operand(job, index)->name);
        add(text, "\")");
    }
}

static void add_size(struct text *text, size_t size)
{
    add(text, ", which has ");
    add_number(text, size);
    add(text, size == 1 ? " byte" : " bytes");
}

static void add_overrun(struct text *text, struct job *job, size_t index)
{
    struct region region = held_at(job, index).region;
    add(text, "ran past the end of ");
    add_buffer(text, job, index);
    add_size(text, region.rows * region.row_size);
}

static void add_state_overrun(struct text *text, const struct job *job)
{
    add(text, "ran past the end of its state block");
    add_size(text, job->kernel->def.state_size);
}

/* Failing a job */

static void fail(struct job *job, int code, const char *message)
{
    if (job_has_violation(job))
        return;
    error_unref(job->error);
    job->error = outcome_error(&job->outcome, code, "%s", message);
    if (job->error->origin == job->outcome.id) /* it is not the shared out-of-memory error */
        job->error->is_violation = true;
}

static void fail_for_overrun(struct job *job, size_t index)
{
    char message[LIMIT_MESSAGE];
    struct text text = {message, sizeof message};
    add(&text, "the kernel ");
    add_overrun(&text, job, index);
    fail(job, -EFAULT, message);
}

static void fail_for_damage(struct job *job, size_t index)
{
    /* A child that did the damage has the better message, and fails the job too. */
    bool has_returned = job_state(job) == JOB_ENDING && !job->error && job_scope(job);
    const struct error *of_member = has_returned ? scope_first_error(job_scope(job)) : NULL;
    if (of_member && of_member->state == PHL_ERROR)
        return;
    char message[LIMIT_MESSAGE];
    struct text text = {message, sizeof message};
    add(&text, "the value in ");
    add_buffer(&text, job, index);
    add(&text, " was damaged by an overrun");
    fail(job, -EIO, message);
}

/*
 * Finds which buffer is at fault, and fails the job. The job's own overrun comes first, since it
 * may be what damaged its other values.
 */
COLD_PATH static bool find_violation(struct job *job)
{
    size_t count = held_count(job);
    size_t damaged = count;
    for (size_t i = 0; i < count; i++) {
        if (was_overrun(held_at(job, i))) {
            fail_for_overrun(job, i);
            return false;
        }
        if (damaged == count && is_damaged(held_at(job, i)))
            damaged = i;
    }
    if (damaged < count)
        fail_for_damage(job, damaged);
    return damaged == count;
}

/*
 * Most accesses are plain reads. Their header is checked through the writers' mapping, because some
 * processors miss their first cache for a line that was last used at another address.
 */
static bool view_is_intact(const struct import *import, const struct view *view)
{
    if (likely(view->mode == PHL_READ && !view->detailed))
        return view->size == 0 || header_is_intact(red_zones_at(import->store + view->offset,
                                                                view->size, view->offset));
    return is_intact(held_in_view(import, view));
}

HOT_PATH OWN_PATH static bool check_views(struct job *job)
{
    const struct import *import = import_of(job);
    for (const struct view *view = import->views, *end = view + import->view_count; view < end;
         view++)
        if (unlikely(!view_is_intact(import, view)))
            return find_violation(job);
    return true;
}

HOT_PATH OWN_PATH static bool check_buffers(struct job *job)
{
    for (const struct buffer *buffer = job_buffers(job), *end = buffer + job->access_count;
         buffer < end; buffer++)
        if (unlikely(!is_intact(held_in_buffer(buffer))))
            return find_violation(job);
    const struct scope *scope = job_scope(job);
    for (size_t i = 0; scope && i < scope->created_count; i++)
        if (unlikely(!is_intact(held_in_buffer(scope->created[i].buffer))))
            return find_violation(job);
    return true;
}

OWN_PATH bool job_check_buffers(struct job *job)
{
    return job->has_views ? check_views(job) : check_buffers(job);
}

HOT_PATH OWN_PATH bool job_check_buffer(struct job *job, size_t index)
{
    const struct buffer *buffer = scope_buffer(job, index);
    return !buffer || likely(is_intact(held_in_buffer(buffer))) || find_violation(job);
}

COLD_PATH void job_fail_for_state_overrun(struct job *job)
{
    /* The job's buffers lie behind the canary, so a longer overrun may have corrupted them. */
    const char *far_end = (const char *)job_state_canary(job) + STATE_CANARY_SIZE - 1;
    if (*far_end != (char)STATE_CANARY && job_is_imported(job_root(job)))
        abort();
    char message[LIMIT_MESSAGE];
    struct text text = {message, sizeof message};
    add(&text, "the kernel ");
    add_state_overrun(&text, job);
    fail(job, -EFAULT, message);
    job_set_state_canary(job);
}

/* Explaining a crash */

static bool lies_in(struct region region, size_t offset)
{
    if (offset < region.offset || offset >= region_end(region))
        return false;
    return region.rows == 1 || (offset - region.offset) % region.stride < region.row_size;
}

static bool describe_crash_at(struct text *text, struct job *job, const void *address)
{
    size_t count = held_count(job);
    size_t written = count;
    for (size_t i = 0; i < count; i++) {
        struct held held = held_at(job, i);
        size_t offset = (uintptr_t)address - (uintptr_t)held.zones.data;
        if (held.zones.data && held.zones.size == 0 && offset < STORAGE_GUARD) {
            add_overrun(text, job, i);
            return true;
        }
        /* Several buffers may be parts of that value. */
        if (held.reads_only && offset < held.zones.size + RED_ZONE_AFTER &&
            (written == count || lies_in(held.region, offset)))
            written = i;
    }
    if (written == count)
        return false;
    add(text, "wrote to ");
    add_buffer(text, job, written);
    add(text, ", which it may only read");
    return true;
}

static bool describe(struct text *text, struct job *job, const void *address)
{
    /* The state block comes first, since an overrun of it corrupts the job's buffers. */
    if (job_state_block(job) && !job_state_block_is_intact(job)) {
        add_state_overrun(text, job);
        return true;
    }
    if (describe_crash_at(text, job, address))
        return true;
    for (size_t i = 0, count = held_count(job); i < count; i++) {
        if (was_overrun(held_at(job, i))) {
            add_overrun(text, job, i);
            return true;
        }
    }
    return false;
}

bool violation_describe(const void *crash_address, char *text, size_t size)
{
    if (size == 0)
        return false;
    struct text rest = {text, size};
    add(&rest, "it ");
    for (struct job *job = worker_job_in_kernel(); job; job = job->parent)
        if (describe(&rest, job, crash_address))
            return true;
    *text = '\0';
    return false;
}
