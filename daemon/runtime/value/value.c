#include "daemon/runtime/value/value.h"

#include "daemon/runtime/value/poison.h"
#include "proto/type_tag.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A tag is charged as if it had its greatest length. */
static size_t cost_of(bool tagged)
{
    return sizeof(struct value) + (tagged ? PHL_NAME_MAX + 1 : 0);
}

/* Allocates a value and charges for it. The caller stores the charge in the value. */
static struct value *allocate(struct storage *storage, bool tagged, struct charge *charge,
                              struct error **error)
{
    struct error *at_limit = budget_charge(&storage->budget, charge, cost_of(tagged));
    if (at_limit)
        return error_set(error, at_limit);
    struct value *value = aligned_alloc(alignof(struct value), sizeof *value);
    if (value)
        return value;
    charge_release(charge);
    return error_set(error, error_no_memory());
}

static void deallocate(struct value *value)
{
    charge_release(&value->charge);
    free(value);
}

struct value *value_new(struct storage *storage, const char *type, struct error **error)
{
    /* Counted before it is charged, so that a host's `report` of the budget includes it. */
    atomic_fetch_add_explicit(&storage->values, 1, memory_order_relaxed);
    char *tag = type && *type ? strdup(type) : NULL;
    struct charge charge = {0};
    struct value *value = tag || !type || !*type ? allocate(storage, tag, &charge, error)
                                                 : error_set(error, error_no_memory());
    if (!value) {
        atomic_fetch_sub_explicit(&storage->values, 1, memory_order_relaxed);
        free(tag);
        return NULL;
    }
    *value = (struct value){
        .refs = 1,
        .base = value,
        .queue = &value->own_queue,
        .kind = VALUE_PLAIN,
        .type = tag,
        .storage = storage,
        .charge = charge,
    };
    return value;
}

struct value *value_view(struct value *base, enum value_kind kind, struct queue *queue,
                         struct partition *partition, struct region region, struct error **error)
{
    struct charge charge = {0};
    struct value *view = allocate(base->storage, false, &charge, error);
    if (!view)
        return NULL;
    *view = (struct value){
        .refs = 1,
        .base = value_ref(base),
        .queue = queue,
        .partition = partition_ref(partition),
        .kind = (uint8_t)kind,
        .type = base->type,
        .storage = base->storage,
        .region = region,
        .extent = region_end(region),
        .in_part = partition,
        .charge = charge,
    };
    return view;
}

void value_init_range(struct value *range, struct value *base, struct region region, void *block)
{
    atomic_init(&range->refs, 1);
    range->base = value_ref(base);
    range->queue = &range->own_queue;
    range->kind = VALUE_PART;
    range->type = base->type;
    range->storage = base->storage;
    range->region = region;
    range->extent = region_end(region);
    range->in_part = true;
    range->block = block;
}

struct value *value_alias(struct value *parent, size_t offset, size_t size, bool writable,
                          struct error **error)
{
    bool plain = parent->kind == VALUE_PLAIN;
    size_t room = plain ? SIZE_MAX : parent->region.row_size;
    if (writable && parent->read_only)
        return error_set(error,
                         error_new(-EPERM, "an alias of a read-only alias cannot be writable"));
    if (!plain && parent->partition && parent->partition->removed)
        return error_set(error,
                         error_new(-ESTALE, "the partition that this part belongs to was removed"));
    if (!plain && parent->region.rows > 1)
        return error_set(error,
                         error_new(-EINVAL, "a tile of several rows has no byte ranges to alias"));
    if (offset > room || size > room - offset)
        return error_set(error, error_new(-ERANGE, "the alias reaches past the end of its parent"));

    struct region region = {parent->region.offset + offset, size, 1, size};
    struct value *alias = value_view(parent->base, VALUE_ALIAS, parent->queue,
                                     plain ? NULL : parent->partition, region, error);
    if (alias)
        alias->read_only = !writable;
    return alias;
}

struct value *value_part(struct value *whole, struct partition *partition, size_t index,
                         struct error **error)
{
    struct part *part = &partition->parts[index];
    return value_view(whole, VALUE_PART, &part->queue, partition, part->region, error);
}

static void detach(struct value *value)
{
    if (unlikely(value->mirror) && value->data)
        value->mirror->detach(value);
}

static void attach(struct value *value)
{
    if (unlikely(value->mirror))
        value->mirror->attach(value);
}

static void drop_contents(struct value *value)
{
    detach(value);
    if (value->size > 0)
        value->storage->free(value->storage, value->data, value->size);
    value->data = NULL;
    value->size = 0;
}

static void plain_destroy(struct value *value)
{
    if (unlikely(value->mirror)) {
        value->mirror->released(value);
        return;
    }
    partition_unref(value->partition);
    drop_contents(value);
    queue_deinit(&value->own_queue);
    atomic_fetch_sub_explicit(&value->storage->values, 1, memory_order_relaxed);
    char *type = value->type;
    deallocate(value);
    free(type);
}

OWN_PATH void value_destroy(struct value *value)
{
    struct value *base = value->base;
    if (base != value) {
        partition_unref(value->partition);
        queue_deinit(&value->own_queue);
        if (value->block)
            budget_free(value->block);
        else if (!value->mirror)
            deallocate(value);
        if (atomic_fetch_sub_explicit(&base->refs, 1, memory_order_acq_rel) != 1)
            return;
    }
    plain_destroy(base);
}

bool value_types_agree(const struct value *one, const struct value *other)
{
    return !one->type || !other->type || type_tags_match(one->type, other->type);
}

/* Tries to resize the block in place. On success, a mirror's contents are left detached. */
static bool resize_in_place(struct value *value, size_t size)
{
    struct storage *storage = value->storage;
    if (!storage->can_resize_in_place || !storage->can_resize_in_place(value->size, size))
        return false;
    detach(value);
    if (storage->resize_in_place(storage, value->data, value->size, size))
        return true;
    attach(value);
    return false;
}

struct error *value_resize(struct value *value, size_t size, bool keep)
{
    struct storage *storage = value->storage;
    debug_assert(value->kind == VALUE_PLAIN);
    size_t kept = size < value->size ? size : value->size;
    if (kept > 0 && (storage->fits(storage, value->size, size) || resize_in_place(value, size))) {
        if (unlikely(poison_is_on))
            unpoison(value->data, size);
        memset(value->data + kept, 0, size - kept);
        value->size = size;
        trailer_set(value_red_zones(value));
        attach(value);
        return NULL;
    }
    /* Empty contents need no block, only a pointer that is not NULL. */
    struct error *error = NULL;
    char *data = size > 0 ? storage->alloc(storage, size, value->node, &error) : storage->base;
    if (!data)
        return error;
    bool is_intact = true;
    if (keep && kept > 0) {
        if (unlikely(poison_is_on))
            unpoison(value->data, kept);
        memcpy(data, value->data, kept);
        is_intact = header_is_intact(value_red_zones(value));
    }
    drop_contents(value);
    value->data = data;
    value->size = size;
    if (size > 0) {
        header_set(value_red_zones(value), is_intact);
        trailer_set(value_red_zones(value));
    }
    attach(value);
    return NULL;
}

void value_move(struct value *from, struct value *to)
{
    debug_assert(from != to && from->kind == VALUE_PLAIN && to->kind == VALUE_PLAIN);
    drop_contents(to);
    detach(from);
    to->data = from->data;
    to->size = from->size;
    from->data = NULL;
    from->size = 0;
    attach(to);
}

/*
 * Returns the queue's stamp, and adds its writer to the snapshot, and its error if that `counts`.
 */
static uint64_t add_queue_to_snapshot(struct value_snapshot *snapshot, struct queue *queue,
                                      bool counts)
{
    lock_take(&queue->lock);
    uint64_t stamp = queue_stamp(queue);
    snapshot->busy |= queue->writer != NULL;
    if (counts && !snapshot->busy && error_outranks(queue->error, snapshot->error)) {
        error_unref(snapshot->error);
        snapshot->error = error_ref(queue->error);
    }
    lock_drop(&queue->lock);
    return stamp;
}

struct value_snapshot value_snapshot(struct value *value, uint64_t *parts)
{
    struct value *base = value->base;
    struct value_snapshot snapshot = {0};
    lock_take(&base->own_queue.lock);
    snapshot.busy = base->own_queue.writer;
    if (!snapshot.busy && base->data) {
        snapshot.constructed = true;
        snapshot.size = value == base ? base->size : value->region.rows * value->region.row_size;
    }
    lock_drop(&base->own_queue.lock);

    struct partition *partition = value == base ? base->partition : NULL;
    bool between = !partition || partition->covered < snapshot.size;
    snapshot.stamp = add_queue_to_snapshot(&snapshot, value->queue, between);
    for (size_t i = 0; partition && i < partition->count; i++) {
        uint64_t stamp = add_queue_to_snapshot(&snapshot, &partition->parts[i].queue, true);
        if (parts)
            parts[i] = stamp;
    }
    if (!snapshot.busy)
        return snapshot;
    error_unref(snapshot.error);
    return (struct value_snapshot){.stamp = snapshot.stamp, .busy = true};
}
