#include "daemon/remote/forward/record.h"

#include "daemon/base/bytes.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/signature.h"
#include "daemon/runtime/job/timing.h"
#include "daemon/runtime/value/epoch.h"

/* Nothing but its shape may be read of a lazy buffer before its turn. */
static bool is_granted(const struct buffer *buffer)
{
    return !(buffer->mode & PHL_LAZY) || buffer->state != BUFFER_QUEUED;
}

static uint64_t offset_of(const struct value *base)
{
    return base->data ? (uint64_t)(base->data - base->storage->base) : VIEW_EMPTY;
}

/*
 * Writes an entry for each epoch that is not good, and returns their size. If `detail` is NULL, it
 * only returns the size.
 */
static size_t write_bad_epochs(struct window_slot *slot, const struct buffer *buffer,
                               struct view_detail *detail, char *at)
{
    size_t size = 0;
    const struct error *last = NULL;
    for (size_t i = 0; is_granted(buffer) && i < buffer_ticket_count(buffer); i++) {
        struct error *error = epoch_state(buffer, i);
        if (!error)
            continue;
        struct bad_epoch entry = {(uint32_t)i,
                                  error == last ? 0 : (uint32_t)error_copy_size(error)};
        if (detail) {
            memcpy(at + size, &entry, sizeof entry);
            detail->bad_count++;
            if (entry.size > 0)
                error_table_pack(&slot->errors, SIDE_WORKER, error,
                                 (void *)(at + size + sizeof entry));
        }
        size += sizeof entry + padded(entry.size);
        last = error;
    }
    return size;
}

static size_t type_size(const struct buffer *buffer)
{
    return buffer->value->type ? strlen(buffer->value->type) + 1 : 0;
}

OWN_PATH static size_t detail_size(const struct buffer *buffer)
{
    return sizeof(struct view_detail) + padded(type_size(buffer)) +
           (buffer_ticket_count(buffer) - 1) * sizeof(struct region) +
           write_bad_epochs(NULL, buffer, NULL, NULL);
}

static uint32_t number_of(struct queue *queue)
{
    lock_take(&queue->lock);
    uint64_t stamp = queue_stamp(queue);
    lock_drop(&queue->lock);
    return (uint32_t)stamp_queue(stamp);
}

/* Returns the size of the detail. */
OWN_PATH static size_t write_detail(struct window_slot *slot, const struct buffer *buffer,
                                    struct view *view, char *start, bool is_numbered)
{
    struct value *value = buffer->value;
    const struct partition *partition = buffer->parts ? buffer->parts->partition : NULL;
    bool granted = is_granted(buffer);
    slot->host->resources.has_node[value->base->node] = true;
    struct view_detail detail = {
        .base_offset = granted ? offset_of(value->base) : VIEW_EMPTY,
        .base_size = granted ? value->base->size : 0,
        .region = value->region,
        .extent = partition ? partition->extent : 0,
        .covered = partition ? partition->covered : 0,
        .queue = (uint32_t)stamp_queue(ticket_stamp(&buffer->ticket)),
        .original = is_numbered ? number_of(&value->base->own_queue) : 0,
        .part_count = partition ? (uint32_t)partition->count : 0,
        .type_size = (uint16_t)type_size(buffer),
        .kind = value->kind,
        .read_only = value->read_only,
        .behind_read = buffer->behind_read,
        .in_part = value->in_part,
    };
    *view = (struct view){.offset = VIEW_EMPTY,
                          .size = (uint32_t)(start - (char *)view),
                          .mode = buffer->mode,
                          .node = value->base->node,
                          .detailed = true};
    if (buffer->state != BUFFER_DENIED && detail.base_offset != VIEW_EMPTY) {
        struct region region = value->kind == VALUE_PLAIN
                                   ? (struct region){0, value->size, 1, value->size}
                                   : value->region;
        view->offset = detail.base_offset + region.offset;
        detail.shape =
            (struct view_shape){region.rows * region.row_size, region.rows, region.stride};
    }

    char *at = start + sizeof detail;
    if (value->type)
        memcpy(at, value->type, detail.type_size);
    at += padded(detail.type_size);
    for (size_t i = 0; partition && i < partition->count; i++)
        at = mempcpy(at, &partition->parts[i].region, sizeof(struct region));
    at += write_bad_epochs(slot, buffer, &detail, at);
    memcpy(start, &detail, sizeof detail);
    return (size_t)(at - start);
}

size_t record_grant_size(const struct buffer *buffer)
{
    return sizeof(struct view) + detail_size(buffer);
}

void record_write_grant(struct window_slot *slot, const struct buffer *buffer, struct view *view)
{
    write_detail(slot, buffer, view, (char *)(view + 1), false);
}

/* Whether a view alone says all. The host knows a type that the kernel declares. */
static bool needs_no_detail(const struct job *job, size_t index)
{
    const struct buffer *buffer = &job_buffers(job)[index];
    const struct value *value = buffer->value;
    return value->kind == VALUE_PLAIN && !buffer->parts && !(buffer->mode & PHL_LAZY) &&
           !value->own_queue.error && value->size <= UINT32_MAX && !value->node &&
           (!value->type || (job->kernel->def.operands && job_operand(job, index)->type));
}

/* If so, the host needs the details of all views, to tell which accesses overlap. */
static bool has_write_behind_read(const struct job *job)
{
    bool found = false;
    for (size_t i = 0; i < job->access_count; i++)
        found |= job_buffers(job)[i].behind_read;
    return found;
}

static size_t fixed_size(struct job *job, const struct predecessors *predecessors,
                         size_t label_size)
{
    return padded(offsetof(struct job_record, views) + job->access_count * sizeof(struct view) +
                  (predecessors ? predecessors->count : 0) * sizeof(uint32_t) + job->abi.args_size +
                  label_size);
}

static size_t label_size_of(struct job *job)
{
    return likely(!atomic_load_explicit(&job->metadata, memory_order_relaxed))
               ? 0
               : strlen(metadata_label(job));
}

size_t record_size(struct job *job, const struct predecessors *predecessors)
{
    size_t size = fixed_size(job, predecessors, label_size_of(job));
    bool all_detailed = !predecessors && has_write_behind_read(job);
    for (size_t i = 0; i < job->access_count; i++)
        if (unlikely(all_detailed || !needs_no_detail(job, i)))
            size += detail_size(&job_buffers(job)[i]);
    return size;
}

/* It reads nothing back from the record, where a stray write could change it. */
void record_write(struct window_slot *slot, struct job *job,
                  const struct predecessors *predecessors)
{
    struct job_record *record = slot->record;
    const struct metadata *metadata = atomic_load_explicit(&job->metadata, memory_order_relaxed);
    size_t predecessor_count = predecessors ? predecessors->count : 0;
    size_t label_size = label_size_of(job);
    bool all_detailed = !predecessors && has_write_behind_read(job);

    char *details = (char *)record + fixed_size(job, predecessors, label_size);
    for (size_t i = 0; i < job->access_count; i++) {
        struct buffer *buffer = &job_buffers(job)[i];
        const struct value *value = buffer->value;
        buffer->mirrored = true;
        if (unlikely(all_detailed || !needs_no_detail(job, i)))
            details += write_detail(slot, buffer, &record->views[i], details, all_detailed);
        else
            record->views[i] = (struct view){
                offset_of(value), (uint32_t)value->size, buffer->mode, value->node, false, false};
    }
    char *at = (char *)(record->views + job->access_count);
    if (predecessors)
        bytes_copy(at, predecessors->records, predecessor_count * sizeof(uint32_t));
    at += predecessor_count * sizeof(uint32_t);
    bytes_copy(at, job_args(job), job->abi.args_size);
    if (label_size > 0)
        memcpy(at + job->abi.args_size, metadata_label(job), label_size);

    struct placement placement = job->task.placement;

    bool has_timeout = metadata && metadata->timeout;
    record->slot = slot->index;
    record->id = job->outcome.id;
    record->kernel = (uint32_t)(job->abi.self.bits - 1);
    record->pid = job->pid;
    record->after_count = job->after_count;
    record->job_flags = job->flags;
    record->flags =
        (slot->errors ? RECORD_NEEDS_BUFFERS : 0) | (predecessors ? RECORD_IS_EARLY : 0) |
        (slot->host->logs_output || (job->flags & PHL_DETACHED) ? RECORD_LOGS_OUTPUT : 0) |
        (has_timeout ? RECORD_HAS_TIMEOUT : 0) |
        (has_timeout || (job->flags & JOB_KEEPS_TIMES) ? RECORD_REPORTS_START : 0);
    record->result_size = 0;
    record->view_count = job->access_count;
    record->predecessor_count = (uint32_t)predecessor_count;
    record->args_size = (uint32_t)job->abi.args_size;
    record->label_size = (uint16_t)label_size;
    record->flow = job->task.flow;
    record->placement =
        (struct placement){slot->executor, scheduler_in_host(slot, job), placement.node, false};
    record->priority = task_priority(&job->task);
    atomic_store_explicit(&record->status, RECORD_QUEUED, memory_order_relaxed);
}
