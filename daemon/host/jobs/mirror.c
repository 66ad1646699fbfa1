#include "daemon/host/jobs/mirror.h"

#include "daemon/host/link/ipc.h"
#include "daemon/runtime/job/signature.h"
#include "daemon/runtime/value/access.h"

#include <stdlib.h>

struct mirror {
    struct value base;
    struct value view; /* used only if the access is to an alias or a part */
    struct root *root;
    uint32_t index;
    bool writes;
    bool is_granted;             /* the daemon has sent the value's contents and epochs */
    bool is_claimed;             /* the daemon has been asked to grant the lazy access */
    bool is_released;            /* the kernel has released it before the end of the job */
    bool marks_epoch;            /* it was released ungranted while the job was stopping */
    struct error **first_states; /* of its epochs at the grant, or NULL if all were good */

    /* A ticket that holds a lazy access back until the daemon grants it. Under roots_mutex. */
    bool has_placeholder;
    struct ticket placeholder;
};

static struct mirror *mirror_of(struct value *base)
{
    return container_of(base, struct mirror, base);
}

static struct message message_about(struct mirror *mirror, enum message_kind kind)
{
    atomic_store(&mirror->root->hands_back_successors, true);
    return root_message_about(mirror->root, kind, mirror->index);
}

static size_t epoch_count(const struct mirror *mirror)
{
    return 1 + (mirror->base.partition ? mirror->base.partition->count : 0);
}

static struct queue *queue_at(struct mirror *mirror, size_t ticket)
{
    return ticket == 0 ? &mirror->base.own_queue : &mirror->base.partition->parts[ticket - 1].queue;
}

/* Passing on what the runtime does to a mirror */

static void detach(struct value *value)
{
    ipc_post(message_about(mirror_of(value), MESSAGE_DETACH), NULL);
}

static void attach(struct value *value)
{
    struct message message = message_about(mirror_of(value), MESSAGE_ATTACH);
    message.first = (uint64_t)(value->data - this_host.storage.base);
    message.second = value->size;
    ipc_post(message, NULL);
}

static void post_epochs(struct mirror *mirror)
{
    for (size_t i = 0; i < epoch_count(mirror); i++) {
        struct error *state = queue_at(mirror, i)->error;
        if (state != (mirror->first_states ? mirror->first_states[i] : NULL)) {
            struct message message = message_about(mirror, MESSAGE_EPOCH);
            message.first = i;
            root_post_error(mirror->root, message, state);
        }
    }
}

/* The daemon itself marks the epochs of a job that ends with an error. */
static void released(struct value *value)
{
    struct mirror *mirror = mirror_of(value);
    if (mirror->is_granted && mirror->writes &&
        (mirror->is_released || !mirror->root->job->outcome.error))
        post_epochs(mirror);
    if (mirror->is_released) {
        struct message message = message_about(mirror, MESSAGE_RELEASE);
        message.first = mirror->marks_epoch;
        ipc_post(message, NULL);
        ipc_flush();
    }
    free(mirror->first_states);
    partition_unref(value->partition);
    queue_deinit(&value->own_queue);
}

static const struct mirror_ops ops = {detach, attach, released};

/* Making mirrors */

static const struct region *regions_of(const struct view_detail *detail)
{
    return (const struct region *)((const char *)(detail + 1) + padded(detail->type_size));
}

static void set_contents(struct mirror *mirror, uint64_t offset, uint64_t size)
{
    mirror->base.data = offset == VIEW_EMPTY ? NULL : this_host.storage.base + offset;
    mirror->base.size = size;
    mirror->is_granted = true;
}

/* Takes the contents and the states of the epochs from the daemon's detail. Under roots_mutex. */
static void set_state(struct mirror *mirror, const struct view_detail *detail)
{
    set_contents(mirror, detail->base_offset, detail->base_size);
    if (detail->bad_count > 0 &&
        !(mirror->first_states = calloc(epoch_count(mirror), sizeof(struct error *))))
        host_fatal("take up a buffer", -ENOMEM);
    const char *at = (const char *)(regions_of(detail) + detail->part_count);
    struct error *error = NULL;
    for (uint32_t i = 0; i < detail->bad_count; i++) {
        const struct bad_epoch *entry = (const struct bad_epoch *)at;
        if (entry->size > 0)
            error = root_take_error(mirror->root, (const struct error_copy *)(entry + 1));
        mirror->first_states[entry->ticket] = error;
        queue_at(mirror, entry->ticket)->error = error_ref(error);
        at += sizeof *entry + padded(entry->size);
    }
}

static void set_partition(struct value *base, const struct view_detail *detail)
{
    if (!(base->partition = partition_new(detail->part_count, NULL)))
        host_fatal("take up a buffer", -ENOMEM);
    base->partition->extent = detail->extent;
    base->partition->covered = detail->covered;
    for (size_t i = 0; i < detail->part_count; i++)
        base->partition->parts[i].region = regions_of(detail)[i];
}

/* Returns the value that the access is to. If that is `view`, it has the reference to `base`. */
static struct value *set_shape(struct mirror *mirror, const struct view_detail *detail)
{
    struct value *base = &mirror->base;
    base->type = detail->type_size > 0 ? (char *)(detail + 1) : NULL;
    base->original = detail->original;
    base->own_queue.stamp = (uint64_t)detail->queue << STAMP_QUEUE_SHIFT;
    if (detail->part_count > 0)
        set_partition(base, detail);
    if (detail->kind == VALUE_PLAIN)
        return base;
    mirror->view = (struct value){
        .refs = 1,
        .base = base,
        .queue = base->queue,
        .kind = detail->kind,
        .read_only = detail->read_only,
        .type = base->type,
        .storage = base->storage,
        .region = detail->region,
        .extent = region_end(detail->region),
        .mirror = &ops,
        .in_part = detail->in_part,
    };
    return &mirror->view;
}

static void make_buffer(struct job *job, struct mirror *mirror, const struct view *view)
{
    const phl_operand *operands = job->kernel->def.operands;
    struct buffer *buffer = &job_buffers(job)[mirror->index];
    struct value *value = &mirror->base;
    *value = (struct value){.refs = 1,
                            .base = value,
                            .queue = &value->own_queue,
                            .kind = VALUE_PLAIN,
                            .node = view->node,
                            .type = operands ? (char *)job_operand(job, mirror->index)->type : NULL,
                            .storage = &this_host.storage,
                            .mirror = &ops};
    mirror->writes = view_right(view) != PHL_READ;
    if (view->detailed)
        value = set_shape(mirror, view_detail(view));

    if (view->mode & PHL_LAZY) {
        mirror->placeholder.holder = &job->outcome;
        mirror->has_placeholder = queue_join(value->queue, &mirror->placeholder, true);
    } else if (view->detailed) {
        set_state(mirror, view_detail(view));
    } else {
        set_contents(mirror, view->offset, view->size);
    }

    size_t waits = 0;
    if (error_into_code(buffer_enroll(buffer, &job->outcome, value, view->mode, &waits)))
        host_fatal("take up a buffer", -ENOMEM);
    buffer->behind_read = view->detailed && view_detail(view)->behind_read;

    /* The daemon forwards no job that an access would fail, so there is no error to keep. */
    if (!(view->mode & PHL_LAZY))
        error_unref(buffer_accept(buffer));
    if (view->touched && buffer->state == BUFFER_HELD)
        buffer->touched = buffer->replaced = true;
    value_unref(value);
}

bool mirrors_make(struct job *job)
{
    struct root *root = root_of(job);
    size_t count = root->import.view_count;
    size_t size = count * (sizeof(struct mirror) + sizeof(struct buffer)) +
                  root->record->after_count * sizeof(struct dependency);
    size = (size / alignof(struct mirror) + 1) * alignof(struct mirror);
    struct mirror *mirrors = aligned_alloc(alignof(struct mirror), size);
    if (!mirrors)
        return false;
    memset(mirrors, 0, size);
    root->saved_buffers = job->buffers;
    job->buffers = (struct buffer *)(mirrors + count);
    job->access_count = (uint32_t)count;
    job->after_count = root->record->after_count;
    job->has_views = false;
    job->extras |= JOB_HAS_LINKS;

    pthread_mutex_lock(&roots_mutex);
    root->mirrors = mirrors;
    for (size_t i = 0; i < count; i++) {
        mirrors[i].root = root;
        mirrors[i].index = (uint32_t)i;
        make_buffer(job, &mirrors[i], &root->import.views[i]);
    }
    pthread_mutex_unlock(&roots_mutex);
    return true;
}

void mirrors_free(struct job *job)
{
    job->buffers = root_of(job)->saved_buffers;
    job->access_count = job->after_count = 0;
    free(root_of(job)->mirrors);
}

/* Lazy accesses */

/* Under roots_mutex. */
static void remove_placeholder(struct mirror *mirror)
{
    if (mirror->has_placeholder)
        queue_leave(&mirror->placeholder);
    mirror->has_placeholder = false;
}

void mirror_claim(struct job *job, size_t index)
{
    struct mirror *mirror = &root_of(job)->mirrors[index];
    if (mirror->is_claimed)
        return;
    mirror->is_claimed = true;
    ipc_post(message_about(mirror, MESSAGE_CLAIM), NULL);
    ipc_flush();
}

void mirror_grant(struct job *job, size_t index, const struct view *view)
{
    struct root *root = root_of(job);
    pthread_mutex_lock(&roots_mutex);
    if (!root->has_ended && root->mirrors[index].has_placeholder) {
        set_state(&root->mirrors[index], view_detail(view));
        remove_placeholder(&root->mirrors[index]);
    }
    pthread_mutex_unlock(&roots_mutex);
}

void mirror_release(struct job *job, size_t index)
{
    struct mirror *mirror = &root_of(job)->mirrors[index];
    pthread_mutex_lock(&roots_mutex);
    mirror->is_released = true;
    mirror->marks_epoch = !mirror->is_granted && outcome_state(&job->outcome) != PHL_PENDING;
    remove_placeholder(mirror);
    pthread_mutex_unlock(&roots_mutex);
}

void mirrors_close(struct job *job)
{
    pthread_mutex_lock(&roots_mutex);
    for (size_t i = 0; i < job->access_count; i++)
        remove_placeholder(&root_of(job)->mirrors[i]);
    pthread_mutex_unlock(&roots_mutex);
}
