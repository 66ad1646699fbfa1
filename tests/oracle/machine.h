/* The state of the interpreter as it goes through the client's operations in order. */
#pragma once

#include "tests/oracle/task.h"

struct binding {
    struct storage *storage; /* or NULL */
    uint64_t version;        /* the highest that a publish has reported */
    bool announced;          /* a publish may be unfinished */
    bool published;          /* the last binding was that publish */
    int overtaken;           /* a publish that no later call has yet been seen to beat, or NONE */
};

struct machine {
    struct inquiry *inquiry;
    int time; /* the index of the current operation */
    struct view values[MAX_VALUES];
    struct ending endings[MAX_OPS];
    bool known_final[MAX_OPS];
    struct fault staging_faults[MAX_OPS]; /* of the first of two jobs */
    struct binding names[NAME_COUNT];
    int storage_count;
    struct storage storages[MAX_OPS];
};

static inline const struct op *machine_op(const struct machine *machine)
{
    return &machine->inquiry->program->ops[machine->time];
}

static inline const struct reply *machine_reply(const struct machine *machine)
{
    return &machine->inquiry->trace->replies[machine->time];
}

static inline int machine_actor(const struct machine *machine)
{
    return actor_of_op(machine->inquiry->program, machine->time);
}

struct view machine_new_value(struct machine *machine, enum type type);

/* The first later operation of that kind on the current one's outcome or buffer, or NONE. */
int machine_find(const struct machine *machine, enum op_kind kind);

/* A task for the current operation, with the client's first cancel of it. */
struct task machine_task(const struct machine *machine);

/* Records the ending of the current operation's outcome, and compares it with the trace. */
void machine_settle(struct machine *machine, struct ending ending);

void machine_expect_status(const struct machine *machine, int status);

/* The operations, by topic. Each interprets the current one. */
void interpret_external(struct machine *machine);
void interpret_complete(struct machine *machine);
void interpret_composite(struct machine *machine);
void interpret_cancel(struct machine *machine);
void interpret_look(struct machine *machine);
void interpret_finish(struct machine *machine);

void interpret_acquire(struct machine *machine);
void interpret_get(struct machine *machine);
void interpret_set(struct machine *machine);
void interpret_inspect(struct machine *machine);

void interpret_value(struct machine *machine);
void interpret_copy(struct machine *machine);
void interpret_assign(struct machine *machine);
void interpret_alias(struct machine *machine);
void interpret_partition(struct machine *machine);
void interpret_merge(struct machine *machine);
void interpret_publish(struct machine *machine);
void interpret_unlink(struct machine *machine);
void interpret_open(struct machine *machine);
