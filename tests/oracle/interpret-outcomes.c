/* Externals, composites, cancels and the calls that look at outcomes. */
#include "tests/oracle/machine.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

static struct ending ending_at(struct fault fault, int time)
{
    return (struct ending){.fault = fault, .final_at = time, .stopped_at = time};
}

static int time_of(const struct machine *machine, enum op_kind kind)
{
    int time = machine_find(machine, kind);
    return time == NONE ? INT_MAX : time;
}

void interpret_external(struct machine *machine)
{
    int actor = machine_actor(machine);
    int completed = time_of(machine, OP_COMPLETE);
    int canceled = time_of(machine, OP_CANCEL);
    struct ending ending;
    if (canceled < completed) {
        ending = ending_at(cancel_by_client(machine->inquiry->program, canceled, actor), canceled);
    } else if (completed == INT_MAX) {
        ending = ending_at(error_at(actor, -EOWNERDEAD), time_of(machine, OP_DROP));
    } else {
        const struct op *op = &machine->inquiry->program->ops[completed];
        ending = ending_at(scripted_error_at(actor, op->code), completed);
        ending.result_size = op->size;
        bytes_invent(ending.result, op->size, actor);
    }
    machine_expect_status(machine, 0);
    machine_settle(machine, ending);
}

void interpret_complete(struct machine *machine)
{
    int subject = machine_op(machine)->subject;
    const struct ending *ending = &machine->endings[subject];
    if (ending->final_at == machine->time)
        machine_expect_status(machine, 0);
    else
        machine_expect_status(machine, ending->fault.code == -ECANCELED ? -ECANCELED : -EALREADY);
    machine->known_final[subject] = true;
}

static int weight_of(struct fault fault)
{
    return (fault_state(fault) == PHL_ERROR) + counts_as_error(fault);
}

static struct ending ending_of_any(struct machine *machine, const struct ending *const *members,
                                   int count)
{
    uint64_t winners[MAX_AFTER];
    int winner_count = 0;
    struct fault fault = members[0]->fault;
    int all_final = machine->time;
    for (int i = 0; i < count; i++) {
        all_final = later(all_final, members[i]->final_at);
        if (!members[i]->fault.code)
            winners[winner_count++] = i;
        else if (weight_of(members[i]->fault) > weight_of(fault))
            fault = members[i]->fault;
    }
    if (!winner_count)
        return ending_at(fault, all_final);
    uint64_t winner = winners[inquiry_choose(machine->inquiry, winner_count)];
    struct ending ending =
        ending_at((struct fault){0}, later(machine->time, members[winner]->final_at));
    ending.result_size = sizeof winner;
    memcpy(ending.result, &winner, sizeof winner);
    return ending;
}

static struct ending combine(struct machine *machine)
{
    const struct op *op = machine_op(machine);
    const struct ending *members[MAX_AFTER];
    for (int i = 0; i < op->count; i++)
        members[i] = &machine->endings[op->members[i]];
    if (op->kind == OP_ANY && op->count > 0)
        return ending_of_any(machine, members, op->count);
    if (op->kind == OP_STOPPED)
        return ending_at((struct fault){0}, stopping_time(members, op->count, machine->time));
    return ending_of_all(machine->inquiry, members, op->count, machine->time);
}

void interpret_composite(struct machine *machine)
{
    struct cancel cancel = machine_task(machine).cancel;
    machine_expect_status(machine, 0);
    bool canceled = cancel.verdict == PHL_BEFORE_START;
    machine_settle(machine, canceled ? ending_at(cancel.fault, cancel.time) : combine(machine));
}

/* The subject's ending already follows the verdict. This checks that it was a possible one. */
void interpret_cancel(struct machine *machine)
{
    int subject = machine_op(machine)->subject;
    const struct op *made_by = &machine->inquiry->program->ops[subject];
    int final_at = machine->endings[subject].final_at;
    int verdict = machine_reply(machine)->status;
    bool possible;
    if (verdict == PHL_AFTER_END) {
        tally(machine->inquiry, HIT_CANCEL_LATE);
        possible = final_at < machine->time;
    } else {
        possible =
            !machine->known_final[subject] && final_at == machine->time &&
            (verdict == PHL_BEFORE_START || (verdict == PHL_AFTER_START && op_is_job(made_by)));
    }
    require(machine->inquiry, machine_actor(machine), possible, "the cancel cannot return %d",
            verdict);
    machine->known_final[subject] = true;
}

void interpret_look(struct machine *machine)
{
    const struct op *op = machine_op(machine);
    const struct ending *ending = &machine->endings[op->subject];
    bool pending = machine_reply(machine)->status == PHL_PENDING;
    if (pending && op->kind == OP_POLL && !machine->known_final[op->subject])
        return;
    machine_expect_status(machine, fault_state(ending->fault));
    require(machine->inquiry, machine_actor(machine), ending->final_at < machine->time,
            "the outcome was final before its time, %d", ending->final_at);
    machine->known_final[op->subject] = true;
    if (!op->by_other_session)
        look_at(machine->inquiry, ending->fault);
    else if (ending->fault.code)
        tally(machine->inquiry, HIT_OTHER_SESSION_LOOKED);
}

static bool is_unseen_error(const struct machine *machine, struct fault fault)
{
    struct inquiry *inquiry = machine->inquiry;
    return counts_as_error(fault) && (!inquiry->looked_at[fault.maker][fault_state(fault)] ||
                                      (fault.may_be_many && inquiry_choose(inquiry, 2)));
}

static bool counts_for_finish(const struct program *program, const struct op *op)
{
    return op_is_job(op) && !(op->kind == OP_SUBMIT && program->scripts[op->script].detached);
}

void interpret_finish(struct machine *machine)
{
    const struct program *program = machine->inquiry->program;
    struct fault first = {0};
    for (int i = 0; i < machine->time && !first.code; i++) {
        if (is_unseen_error(machine, machine->staging_faults[i]))
            first = machine->staging_faults[i];
        else if (counts_for_finish(program, &program->ops[i]) &&
                 is_unseen_error(machine, machine->endings[i].fault))
            first = machine->endings[i].fault;
    }
    machine_expect_status(machine, first.code ? PHL_ERROR : PHL_DONE);
    if (!first.code)
        return;
    tally(machine->inquiry, first.code == -ECANCELED ? HIT_FINISH_CANCEL : HIT_FINISH_ERROR);
    struct sighting reported = machine_reply(machine)->outcome;
    reported.state = fault_state(first); /* the call says PHL_ERROR for a cancel too */
    expect_fault(machine->inquiry, machine_actor(machine), first, &reported);
}
