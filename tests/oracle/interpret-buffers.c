/* The client's own accesses. */
#include "tests/oracle/machine.h"

#include <errno.h>
#include <string.h>

static struct fault admit_client(struct machine *machine, struct task *task, uint32_t mode)
{
    *task = machine_task(machine);
    task_enroll(task, machine->values[machine_op(machine)->value], mode);
    return task_admit(task);
}

/* Does what the OP_RELEASE at `time` does with a granted buffer. */
static void use_buffer(struct task *task, int time)
{
    struct inquiry *inquiry = task->inquiry;
    const struct op *op = &inquiry->program->ops[time];
    const struct reply *reply = &inquiry->trace->replies[time];
    struct hold *hold = &task->holds[0];
    int status = op->usage == USAGE_RESIZE ? hold_resize(inquiry, hold, op->size) : 0;
    expect(inquiry, MAX_SCRIPTS + time, "what the call returned", status, reply->status);
    if (op->usage >= USAGE_MAP && status == 0) {
        uint64_t hash = (uint64_t)task->actor;
        tally(inquiry, HIT_ACQUIRED);
        expect(inquiry, MAX_SCRIPTS + time, "what the client saw",
               region_touch(hold_data(hold), right_of(hold->mode), &hash), reply->seen);
    } else {
        hold->state = HOLD_UNCLAIMED;
    }
    hold_retire(inquiry, hold, scripted_error_at(task->actor, op->code), time);
}

/* The release may come before the verdict on a buffer that would be denied, or after it. */
static void abandon_buffer(struct task *task, struct fault fault, int time)
{
    bool marks = fault.code && hold_writes(&task->holds[0]) && task->now <= time &&
                 inquiry_choose(task->inquiry, 2);
    task->holds[0].state = HOLD_UNCLAIMED;
    hold_retire(task->inquiry, &task->holds[0], marks ? fault : (struct fault){0},
                fault.code ? 0 : time);
}

void interpret_acquire(struct machine *machine)
{
    struct inquiry *inquiry = machine->inquiry;
    int released = machine_find(machine, OP_RELEASE);
    enum usage usage = inquiry->program->ops[released].usage;
    struct task task;
    struct fault fault = admit_client(machine, &task, machine_op(machine)->mode);
    machine_expect_status(machine, 0);
    if (usage == USAGE_ABANDON) {
        abandon_buffer(&task, fault, released);
        return;
    }
    if (fault.code) {
        look_at(inquiry, fault);
        expect(inquiry, MAX_SCRIPTS + released, "what the call returned",
               usage == USAGE_WAIT ? 0 : fault.code, inquiry->trace->replies[released].status);
    } else {
        use_buffer(&task, released);
    }
    struct ending ending = task_end(&task, fault, false);
    const struct sighting *sighting = &machine_reply(machine)->outcome;
    /* The result says where the bytes lie in the store, which is the daemon's to pick. */
    ending.result_size = sighting->result_size;
    memcpy(ending.result, sighting->result, sizeof ending.result);
    machine_settle(machine, ending);
}

static void expect_contents(struct machine *machine, struct region region)
{
    uint64_t hash = 0;
    expect(machine->inquiry, machine_actor(machine), "what the client saw",
           region_touch(region, PHL_READ, &hash), machine_reply(machine)->seen);
}

void interpret_get(struct machine *machine)
{
    struct task task;
    struct fault fault = admit_client(machine, &task, PHL_READ);
    look_at(machine->inquiry, fault);
    int status = fault.code;
    struct region region = hold_data(&task.holds[0]);
    if (!status && region.size != (size_t)machine_op(machine)->size)
        status = -EMSGSIZE;
    machine_expect_status(machine, status);
    if (status)
        return;
    unsigned char packed[MAX_BYTES];
    for (size_t i = 0; i < region.size; i++)
        packed[i] = *region_byte(region, i);
    expect_contents(machine, region_flat(packed, region.size));
}

void interpret_set(struct machine *machine)
{
    struct task task;
    struct fault fault = admit_client(machine, &task, PHL_OVERWRITE);
    int size = machine_op(machine)->size;
    int status = fault.code;
    look_at(machine->inquiry, fault);
    if (!status && hold_resize(machine->inquiry, &task.holds[0], size) < 0)
        status = -ERANGE;
    machine_expect_status(machine, status);
    if (!status) {
        unsigned char packed[MAX_BYTES];
        bytes_invent(packed, size, task.actor);
        struct region region = hold_data(&task.holds[0]);
        for (size_t i = 0; i < region.size; i++)
            *region_byte(region, i) = packed[i];
    }
    task_end(&task, fault, true);
}

void interpret_inspect(struct machine *machine)
{
    if (!machine->values[machine_op(machine)->value].storage)
        return;
    struct task task;
    struct fault fault = admit_client(machine, &task, PHL_READ);
    if (fault.code) {
        expect_fault(machine->inquiry, task.actor, fault, &machine_reply(machine)->outcome);
        fault = admit_client(machine, &task, PHL_READ | PHL_RECOVER);
    } else {
        expect(machine->inquiry, task.actor, "the code", 0, machine_reply(machine)->outcome.code);
    }
    machine_expect_status(machine, fault.code);
    if (!fault.code)
        expect_contents(machine, hold_data(&task.holds[0]));
}
