#include "tests/oracle/epochs.h"

#include <errno.h>
#include <string.h>

struct view view_whole(struct storage *storage)
{
    return (struct view){.storage = storage, .kind = VIEW_WHOLE, .part = NONE};
}

struct view view_part(struct storage *storage, int part)
{
    return (struct view){.storage = storage,
                         .kind = VIEW_PART,
                         .part = part,
                         .merges = storage->merges,
                         .shape = storage->parts[part]};
}

bool view_is_stale(const struct view *view)
{
    return !view->storage || (view->part != NONE && view->merges != view->storage->merges);
}

static int shape_end(struct shape shape)
{
    return shape.offset + (shape.rows - 1) * shape.stride + shape.row_size;
}

static bool ranges_overlap(struct shape a, struct shape b)
{
    return a.row_size && b.row_size && a.offset < shape_end(b) && b.offset < shape_end(a);
}

bool views_share_queue(const struct view *a, const struct view *b)
{
    if (a->queue || b->queue)
        return a->queue == b->queue ||
               (a->lender == b->lender && ranges_overlap(a->shape, b->shape));
    return a->storage == b->storage && (a->part == NONE || b->part == NONE || a->part == b->part);
}

static int first_queue(const struct view *view)
{
    return view->part == NONE ? 0 : 1 + view->part;
}

static int last_queue(const struct view *view)
{
    return view->part == NONE && !view->queue ? view->storage->part_count : 1 + view->part;
}

static struct queue *queue_at(const struct view *view, int index)
{
    return view->queue ? view->queue : &view->storage->queues[index];
}

void storage_partition(struct storage *storage, const struct shape *parts, int count)
{
    storage->part_count = count;
    for (int i = 0; i < count; i++) {
        storage->parts[i] = parts[i];
        storage->queues[1 + i] = storage->queues[0];
    }
}

/* The merge has left the same mark on every part, and retires when the last one lets it. */
void storage_merge(struct storage *storage)
{
    struct queue *whole = &storage->queues[0];
    whole->mark = storage->queues[1].mark;
    for (int i = 1; i <= storage->part_count; i++)
        whole->written_at = later(whole->written_at, storage->queues[i].written_at);
    storage->part_count = 0;
    storage->merges++;
}

static bool has_bytes_between(const struct storage *storage)
{
    int covered = 0;
    for (int i = 0; i < storage->part_count; i++)
        covered += storage->parts[i].rows * storage->parts[i].row_size;
    return storage->part_count == 0 || storage->size > covered;
}

struct fault view_mark(const struct view *view)
{
    struct fault cancel = {0};
    for (int i = first_queue(view); i <= last_queue(view); i++) {
        struct fault mark = queue_at(view, i)->mark;
        if (i == 0 && !view->queue && !has_bytes_between(view->storage))
            continue;
        if (fault_state(mark) == PHL_ERROR)
            return mark;
        if (!cancel.code)
            cancel = mark;
    }
    return cancel;
}

void view_set_mark(const struct view *view, struct fault mark)
{
    for (int i = first_queue(view); i <= last_queue(view); i++)
        queue_at(view, i)->mark = mark;
}

void view_delay(const struct view *view, int time)
{
    for (int i = first_queue(view); i <= last_queue(view); i++)
        queue_at(view, i)->written_at = later(queue_at(view, i)->written_at, time);
}

static int view_range_error(const struct view *view)
{
    if (view->kind == VIEW_WHOLE)
        return 0;
    if (!view->storage->constructed)
        return -ENODATA;
    return shape_end(view->shape) > view->storage->size ? -ERANGE : 0;
}

static bool view_is_fixed(const struct view *view)
{
    return view->kind != VIEW_WHOLE || view->storage->part_count > 0;
}

bool hold_writes(const struct hold *hold)
{
    return right_of(hold->mode) != PHL_READ;
}

int hold_turn(const struct hold *hold)
{
    int time = 0;
    for (int i = first_queue(&hold->view); i <= last_queue(&hold->view); i++) {
        const struct queue *queue = queue_at(&hold->view, i);
        time = later(time, later(queue->written_at, hold_writes(hold) ? queue->read_at : 0));
    }
    return time;
}

/* What stands in the way of the access, before PHL_MAYBE and PHL_OR_CANCEL have their say. */
static struct fault obstacle(const struct hold *hold, int actor)
{
    const struct view *view = &hold->view;
    struct fault mark = view_mark(view);
    bool recovers = hold->mode & PHL_RECOVER;
    if (mark.code && !recovers && right_of(hold->mode) != PHL_OVERWRITE)
        return mark;
    int code = view_range_error(view);
    if (!view->storage->constructed && !hold_writes(hold) && !recovers)
        code = -ENODATA;
    return error_at(actor, code);
}

struct fault hold_judge(struct inquiry *inquiry, struct hold *hold, int actor)
{
    struct fault fault = obstacle(hold, actor);
    hold->state = fault.code ? HOLD_DENIED : HOLD_GRANTED;
    hold->used = false;
    if (!fault.code) {
        tally(inquiry, HIT_WHOLE + hold->view.kind - VIEW_WHOLE);
    } else if (hold->mode & PHL_MAYBE) {
        tally(inquiry, HIT_MAYBE);
        fault.code = 0;
    } else if (hold->mode & PHL_OR_CANCEL) {
        tally(inquiry, HIT_OR_CANCEL);
        int origin = fault.code == -ECANCELED ? fault.origin : actor;
        fault = cancel_by_actor(inquiry->program, actor, actor);
        fault.origin = origin;
    }
    return fault;
}

struct region hold_data(struct hold *hold)
{
    struct storage *storage = hold->view.storage;
    if (hold->state != HOLD_GRANTED)
        return (struct region){0};
    hold->used = hold->overwritten = true;
    if (!storage->constructed)
        return (struct region){0};
    if (hold->view.kind == VIEW_WHOLE)
        return region_flat(storage->bytes, storage->size);
    struct shape shape = hold->view.shape;
    return (struct region){storage->bytes + shape.offset, (size_t)shape.rows * shape.row_size,
                           shape.rows, shape.stride};
}

/* The headers give no precedence among the reasons for which a call is refused. */
static int any_error(struct inquiry *inquiry, bool not_held, bool not_permitted, bool no_data,
                     bool wrong_type)
{
    int codes[4];
    int count = 0;
    if (not_held)
        codes[count++] = -EBADF;
    if (not_permitted)
        codes[count++] = -EPERM;
    if (no_data)
        codes[count++] = -ENODATA;
    if (wrong_type)
        codes[count++] = -EPROTOTYPE;
    return count ? codes[inquiry_choose(inquiry, count)] : 0;
}

static bool has_size(const struct view *view, int size)
{
    if (view->kind != VIEW_WHOLE)
        return size == view->shape.rows * view->shape.row_size;
    return view->storage->constructed && size == view->storage->size;
}

int hold_resize(struct inquiry *inquiry, struct hold *hold, int size)
{
    bool fixed = view_is_fixed(&hold->view);
    bool not_permitted = !hold_writes(hold) || (fixed && !has_size(&hold->view, size));
    int error = any_error(inquiry, hold->state != HOLD_GRANTED, not_permitted, false, false);
    if (error)
        return error;
    hold->used = hold->overwritten = true;
    if (fixed)
        return 0;
    struct storage *storage = hold->view.storage;
    if (size > storage->size)
        memset(storage->bytes + storage->size, 0, size - storage->size);
    storage->size = size;
    storage->constructed = true;
    return 0;
}

int hold_take(struct inquiry *inquiry, struct hold *from, struct hold *to)
{
    struct storage *source = from->view.storage;
    struct storage *target = to->view.storage;
    bool not_held = from->state != HOLD_GRANTED || to->state != HOLD_GRANTED;
    bool not_permitted = !hold_writes(from) || !hold_writes(to) || view_is_fixed(&from->view) ||
                         view_is_fixed(&to->view) ||
                         (right_of(from->mode) == PHL_OVERWRITE && !from->overwritten);
    int error = any_error(inquiry, not_held, not_permitted, !source->constructed,
                          types_clash(source->type, target->type));
    if (error)
        return error;
    tally(inquiry, HIT_TAKEN);
    memcpy(target->bytes, source->bytes, MAX_BYTES);
    target->size = source->size;
    target->constructed = true;
    source->size = 0;
    source->constructed = false;
    to->used = to->overwritten = true;
    return 0;
}

static void heal_if_due(struct inquiry *inquiry, const struct hold *hold)
{
    const struct view *view = &hold->view;
    if (hold->state != HOLD_GRANTED || !hold_writes(hold) || view->kind == VIEW_ALIAS)
        return;
    bool heals = right_of(hold->mode) == PHL_OVERWRITE ? hold->used && view->storage->constructed
                                                       : hold->mode & PHL_RECOVER;
    if (!heals)
        return;
    if (view_mark(view).code)
        tally(inquiry, HIT_HEALED);
    view_set_mark(view, (struct fault){0});
}

void hold_lend(struct inquiry *inquiry, struct hold *hold)
{
    if (!hold_writes(hold))
        return;
    heal_if_due(inquiry, hold);
    hold->state = HOLD_LENT;
}

void hold_retire(struct inquiry *inquiry, struct hold *hold, struct fault fault, int time)
{
    if (hold->state == HOLD_RETIRED)
        return;
    if (!fault.code) {
        heal_if_due(inquiry, hold);
    } else if (hold_writes(hold)) {
        tally(inquiry, HIT_MARKED);
        view_set_mark(&hold->view, fault);
    }
    for (int i = first_queue(&hold->view); i <= last_queue(&hold->view) && time != NONE; i++) {
        struct queue *queue = queue_at(&hold->view, i);
        int at = later(time, later(queue->written_at, queue->read_at));
        *(hold_writes(hold) ? &queue->written_at : &queue->read_at) = at;
    }
    hold->state = HOLD_RETIRED;
}
