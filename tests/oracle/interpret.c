#include "tests/oracle/interpret.h"

#include "tests/oracle/machine.h"
#include "tests/oracle/play.h"

#include <string.h>

/* Most choices are settled by the next comparison, so a right trace needs few attempts. */
enum {
    MAX_ATTEMPTS = 200000
};

static void interpret_submit(struct machine *machine)
{
    const struct program *program = machine->inquiry->program;
    const struct script *script = &program->scripts[machine_op(machine)->script];
    struct task task = machine_task(machine);
    for (int i = 0; i < script->use_count; i++)
        task_enroll(&task, machine->values[script->uses[i].target], script->uses[i].mode);
    for (int i = 0; i < script->after_count; i++)
        task.after[task.after_count++] = &machine->endings[script->after[i]];
    machine_expect_status(machine, 0);
    machine_settle(machine, play_job(&task, script));
}

static void interpret_success(struct machine *machine)
{
    machine_expect_status(machine, 0);
}

/* An OP_RELEASE is interpreted with its OP_ACQUIRE, and an OP_CANCEL_CHILD with that child. */
static void (*const interpreters[OP_KINDS])(struct machine *) = {
    [OP_VALUE] = interpret_value,       [OP_FREE] = interpret_success,
    [OP_SUBMIT] = interpret_submit,     [OP_EXTERNAL] = interpret_external,
    [OP_COMPLETE] = interpret_complete, [OP_ALL] = interpret_composite,
    [OP_ANY] = interpret_composite,     [OP_STOPPED] = interpret_composite,
    [OP_CANCEL] = interpret_cancel,     [OP_DROP] = interpret_success,
    [OP_WAIT] = interpret_look,         [OP_POLL] = interpret_look,
    [OP_FLUSH] = interpret_success,     [OP_FINISH] = interpret_finish,
    [OP_ACQUIRE] = interpret_acquire,   [OP_GET] = interpret_get,
    [OP_SET] = interpret_set,           [OP_INSPECT] = interpret_inspect,
    [OP_COPY] = interpret_copy,         [OP_ASSIGN] = interpret_assign,
    [OP_ALIAS] = interpret_alias,       [OP_SPLIT] = interpret_partition,
    [OP_TILE] = interpret_partition,    [OP_MERGE] = interpret_merge,
    [OP_PUBLISH] = interpret_publish,   [OP_UNLINK] = interpret_unlink,
    [OP_OPEN] = interpret_open,
};

static void attempt(struct inquiry *inquiry)
{
    struct machine machine = {.inquiry = inquiry};
    for (int i = 0; i < NAME_COUNT; i++)
        machine.names[i].overtaken = NONE;
    for (; machine.time < inquiry->program->op_count && !inquiry->refuted; machine.time++)
        if (interpreters[machine_op(&machine)->kind])
            interpreters[machine_op(&machine)->kind](&machine);
}

bool interpret(const struct program *program, const struct trace *trace, struct coverage *coverage,
               char difference[DIFFERENCE_SIZE])
{
    struct inquiry inquiry;
    inquiry_init(&inquiry, program, trace);
    int furthest = -1;
    for (int attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
        attempt(&inquiry);
        if (!inquiry.refuted) {
            coverage_add(coverage, &inquiry.coverage);
            return true;
        }
        if (inquiry.agreements > furthest) {
            furthest = inquiry.agreements;
            memcpy(difference, inquiry.difference, DIFFERENCE_SIZE);
        }
        if (!inquiry_retry(&inquiry))
            return false;
    }
    strncat(difference, " (the search for an explanation was cut short)",
            DIFFERENCE_SIZE - strlen(difference) - 1);
    return false;
}
