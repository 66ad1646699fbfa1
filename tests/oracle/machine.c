#include "tests/oracle/machine.h"

#include <errno.h>

struct view machine_new_value(struct machine *machine, enum type type)
{
    struct storage *storage = &machine->storages[machine->storage_count++];
    *storage = (struct storage){.type = type};
    return view_whole(storage);
}

int machine_find(const struct machine *machine, enum op_kind kind)
{
    const struct program *program = machine->inquiry->program;
    for (int i = machine->time + 1; i < program->op_count; i++)
        if (program->ops[i].kind == kind && program->ops[i].subject == machine->time)
            return i;
    return NONE;
}

struct task machine_task(const struct machine *machine)
{
    struct task task = {
        .inquiry = machine->inquiry, .actor = machine_actor(machine), .now = machine->time};
    int time = machine_find(machine, OP_CANCEL);
    if (time != NONE)
        task.cancel =
            (struct cancel){machine->inquiry->trace->replies[time].status, time,
                            cancel_by_client(machine->inquiry->program, time, task.actor)};
    return task;
}

void machine_settle(struct machine *machine, struct ending ending)
{
    machine->endings[machine->time] = ending;
    expect_ending(machine->inquiry, machine_actor(machine), &ending,
                  &machine_reply(machine)->outcome);
}

void machine_expect_status(const struct machine *machine, int status)
{
    expect(machine->inquiry, machine_actor(machine), "what the call returned", status,
           machine_reply(machine)->status);
}
