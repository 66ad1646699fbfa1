/* Making values, the built-in jobs, and names. */
#include "tests/oracle/machine.h"

#include <errno.h>
#include <string.h>

void interpret_value(struct machine *machine)
{
    const struct op *op = machine_op(machine);
    machine->values[op->value] = machine_new_value(machine, op->type);
    struct storage *storage = machine->values[op->value].storage;
    if (op->size != NONE) {
        storage->constructed = true;
        storage->size = op->size;
        bytes_invent(storage->bytes, op->size, machine_actor(machine));
    }
    if (op->name != NONE) {
        storage->ever_named = true;
        machine->names[op->name].storage = storage;
    }
    machine_expect_status(machine, 1);
}

/* A built-in job that is canceled after its start may or may not get its work done. */
static bool does_its_work(struct task *task, struct fault fault)
{
    return !fault.code &&
           (task->cancel.verdict != PHL_AFTER_START || inquiry_choose(task->inquiry, 2) == 0);
}

static void end_builtin(struct machine *machine, struct task *task, struct fault fault,
                        enum feature success)
{
    struct ending ending = task_end(task, fault, false);
    if (!ending.fault.code)
        tally(machine->inquiry, success);
    machine_expect_status(machine, 0);
    machine_settle(machine, ending);
}

static struct fault copy_bytes(struct task *task)
{
    struct region from = hold_data(&task->holds[0]);
    if (hold_resize(task->inquiry, &task->holds[1], (int)from.size))
        return error_at(task->actor, -ERANGE);
    struct region to = hold_data(&task->holds[1]);
    for (size_t i = 0; i < from.size; i++)
        *region_byte(to, i) = *region_byte(from, i);
    return (struct fault){0};
}

static struct fault run_transfer(struct task *task, struct view source, struct view target)
{
    task_enroll(task, source, PHL_READ);
    task_enroll(task, target, PHL_OVERWRITE);
    struct fault fault = task_admit(task);
    return does_its_work(task, fault) ? copy_bytes(task) : fault;
}

static void transfer(struct machine *machine, struct view source, struct view target,
                     enum feature success)
{
    struct task task = machine_task(machine);
    end_builtin(machine, &task, run_transfer(&task, source, target), success);
}

/* Copies into a temporary value, by a job that the client has no handle on. */
static struct view stage(struct machine *machine, struct view source)
{
    struct view staged = machine_new_value(machine, TYPE_NONE);
    struct task task = {.inquiry = machine->inquiry,
                        .actor = machine_actor(machine) + MAX_OPS,
                        .now = machine->time};
    machine->staging_faults[machine->time] =
        task_end(&task, run_transfer(&task, source, staged), false).fault;
    return staged;
}

void interpret_copy(struct machine *machine)
{
    const struct op *op = machine_op(machine);
    struct view source = machine->values[op->source];
    if (source.kind == VIEW_ALIAS) {
        machine->values[op->value] = source;
        machine_expect_status(machine, 0);
        machine->endings[machine->time] = (struct ending){0};
        return;
    }
    machine->values[op->value] = machine_new_value(machine, source.storage->type);
    transfer(machine, source, machine->values[op->value], HIT_COPIED);
}

void interpret_assign(struct machine *machine)
{
    const struct op *op = machine_op(machine);
    struct view source = machine->values[op->source];
    struct view *target = &machine->values[op->value];
    const struct storage *old = target->storage;
    if (target->read_only || types_clash(old->type, source.storage->type)) {
        machine_expect_status(machine, target->read_only ? -EPERM : -EPROTOTYPE);
        return;
    }
    bool moves = target->kind == VIEW_WHOLE && !old->part_count && !old->ever_named;
    if (moves)
        *target = machine_new_value(machine, old->type);
    else if (views_share_queue(&source, target))
        source = stage(machine, source);
    transfer(machine, source, *target, moves ? HIT_ASSIGN_MOVED : HIT_ASSIGN_THROUGH);
}

void interpret_alias(struct machine *machine)
{
    const struct op *op = machine_op(machine);
    struct view view = machine->values[op->source];
    int size = (int)op->ranges[0].size;
    view.shape = (struct shape){view.shape.offset + (int)op->ranges[0].offset, 1, size, size};
    view.kind = VIEW_ALIAS;
    view.read_only = op->mode == PHL_READ;
    machine->values[op->value] = view;
    machine_expect_status(machine, 0);
}

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

/* Both fill `parts`, and return the size that the value must have. */
static int lay_out_ranges(const struct op *op, struct shape *parts)
{
    int needed = 0;
    for (int i = 0; i < op->count; i++) {
        int size = (int)op->ranges[i].size;
        parts[i] = (struct shape){(int)op->ranges[i].offset, 1, size, size};
        needed = later(needed, parts[i].offset + size);
    }
    return needed;
}

static int lay_out_tiles(struct tiling tiling, struct shape *parts)
{
    for (int row = 0; row < tiling.rows; row += tiling.tile_rows)
        for (int column = 0; column < tiling.row_size; column += tiling.tile_row_size)
            *parts++ = (struct shape){
                row * tiling.row_size + column, smaller(tiling.tile_rows, tiling.rows - row),
                smaller(tiling.tile_row_size, tiling.row_size - column), tiling.row_size};
    return tiling.rows * tiling.row_size;
}

void interpret_partition(struct machine *machine)
{
    const struct op *op = machine_op(machine);
    struct view whole = machine->values[op->source];
    struct shape parts[MAX_PARTS];
    int needed = op->kind == OP_TILE ? lay_out_tiles(op->tiling, parts) : lay_out_ranges(op, parts);
    struct task task = machine_task(machine);
    task_enroll(&task, whole, PHL_WRITE);
    struct fault fault = task_admit(&task);
    if (!fault.code && whole.storage->size < needed)
        fault = error_at(task.actor, -ERANGE);
    end_builtin(machine, &task, fault, HIT_PARTITIONED);
    storage_partition(whole.storage, parts, op->count);
    for (int i = 0; i < op->count; i++)
        machine->values[op->value + i] = view_part(whole.storage, i);
}

void interpret_merge(struct machine *machine)
{
    struct view whole = machine->values[machine_op(machine)->value];
    struct task task = machine_task(machine);
    task_enroll(&task, whole, PHL_WRITE);
    end_builtin(machine, &task, task_admit(&task), HIT_MERGED);
    storage_merge(whole.storage);
}

/* Versions are the daemon's to pick. They must rise, and 0 needs a later call that came first. */
static void follow_version(struct machine *machine, struct binding *name, struct ending *ending)
{
    uint64_t version;
    memcpy(&version, machine_reply(machine)->outcome.result, sizeof version);
    memcpy(ending->result, &version, sizeof version);
    ending->result_size = sizeof version;
    require(machine->inquiry, machine_actor(machine), version == 0 || version > name->version,
            "the version is no higher than that of an earlier publish");
    if (version) {
        tally(machine->inquiry, HIT_PUBLISHED);
        name->version = version;
        name->published = true;
    } else {
        name->overtaken = machine->time;
    }
}

void interpret_publish(struct machine *machine)
{
    const struct op *op = machine_op(machine);
    struct view value = machine->values[op->value];
    struct binding *name = &machine->names[op->name];
    value.storage->ever_named = true;
    struct task task = machine_task(machine);
    task_enroll(&task, value, PHL_READ);
    struct fault fault = task_admit(&task);
    if (does_its_work(&task, fault))
        *name =
            (struct binding){.storage = value.storage, .version = name->version, .overtaken = NONE};
    name->announced = true;
    struct ending ending = task_end(&task, fault, false);
    if (!ending.fault.code)
        follow_version(machine, name, &ending);
    machine_expect_status(machine, 0);
    machine_settle(machine, ending);
}

/* An unfinished publish is enough for it to find the name. */
void interpret_unlink(struct machine *machine)
{
    struct binding *name = &machine->names[machine_op(machine)->name];
    bool found = name->storage || (name->announced && machine_reply(machine)->status == 0);
    machine_expect_status(machine, found ? 0 : -ENOENT);
    *name =
        (struct binding){.version = name->version, .announced = name->announced, .overtaken = NONE};
}

void interpret_open(struct machine *machine)
{
    const struct op *op = machine_op(machine);
    struct binding *name = &machine->names[op->name];
    name->announced = false;
    machine->values[op->value] = view_whole(name->storage);
    machine_expect_status(machine, name->storage ? 0 : -ENOENT);
    require(machine->inquiry, MAX_SCRIPTS + name->overtaken, name->overtaken == NONE,
            "it gave way, and no later publish or unlink took effect");
    if (name->published)
        expect(machine->inquiry, machine_actor(machine), "the version", (int64_t)name->version,
               machine_reply(machine)->seen);
}
