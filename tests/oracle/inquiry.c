#include "tests/oracle/inquiry.h"

#include "tests/oracle/print.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

static void begin_attempt(struct inquiry *inquiry)
{
    const struct program *program = inquiry->program;
    inquiry->chosen = 0;
    inquiry->agreements = 0;
    inquiry->refuted = false;
    inquiry->coverage = (struct coverage){0};
    memset(inquiry->looked_at, 0, sizeof inquiry->looked_at);
    memset(inquiry->ids, 0, sizeof inquiry->ids);
    for (int i = 0; i < program->script_count; i++)
        inquiry->ids[i] = inquiry->trace->records[i].id;
    for (int i = 0; i < program->op_count; i++) {
        phl_id id = inquiry->trace->replies[i].outcome.id;
        if (id)
            inquiry->ids[actor_of_op(program, i)] = id;
    }
}

void inquiry_init(struct inquiry *inquiry, const struct program *program, const struct trace *trace)
{
    inquiry->program = program;
    inquiry->trace = trace;
    inquiry->replayed = 0;
    begin_attempt(inquiry);
}

bool inquiry_retry(struct inquiry *inquiry)
{
    for (int i = inquiry->chosen - 1; i >= 0; i--) {
        if (++inquiry->choices[i].taken < inquiry->choices[i].count) {
            inquiry->replayed = i + 1;
            begin_attempt(inquiry);
            return true;
        }
    }
    return false;
}

int inquiry_choose(struct inquiry *inquiry, int count)
{
    if (count < 2 || inquiry->refuted)
        return 0;
    assert(inquiry->chosen < MAX_CHOICES);
    struct choice *choice = &inquiry->choices[inquiry->chosen];
    if (inquiry->chosen++ >= inquiry->replayed)
        *choice = (struct choice){0, count};
    return choice->taken;
}

bool require(struct inquiry *inquiry, int actor, bool holds, const char *format, ...)
{
    if (inquiry->refuted)
        return holds;
    if (holds) {
        inquiry->agreements++;
        return true;
    }
    inquiry->refuted = true;
    int length = snprintf(inquiry->difference, DIFFERENCE_SIZE, "%s: ", actor_name(actor).text);
    va_list values;
    va_start(values, format);
    vsnprintf(inquiry->difference + length, DIFFERENCE_SIZE - length, format, values);
    va_end(values);
    return false;
}

bool expect(struct inquiry *inquiry, int actor, const char *what, int64_t expected, int64_t actual)
{
    if (expected == actual)
        return require(inquiry, actor, true, "%s", what);
    return require(inquiry, actor, false, "%s is %s, and should be %s", what,
                   number_name(actual).text, number_name(expected).text);
}

int fault_state(struct fault fault)
{
    if (fault.code == 0)
        return PHL_DONE;
    return fault.code == -ECANCELED ? PHL_CANCELED : PHL_ERROR;
}

struct fault cancel_by_client(const struct program *program, int time, int actor)
{
    struct fault fault = error_at(actor, -ECANCELED);
    fault.asked = !program->ops[time].by_other_session;
    return fault;
}

struct fault cancel_by_actor(const struct program *program, int asker, int actor)
{
    int root = asker < MAX_SCRIPTS ? program->scripts[asker].root : asker;
    struct fault fault = error_at(actor, -ECANCELED);
    fault.asked = root >= MAX_SCRIPTS || !program->scripts[root].detached;
    fault.tree = root + 1;
    return fault;
}

static int actor_with_id(const struct inquiry *inquiry, phl_id id)
{
    for (int actor = 0; actor < MAX_ACTORS; actor++)
        if (inquiry->ids[actor] == id)
            return actor;
    return NONE;
}

/* The id of a job that never started and has no handle shows first as an origin. */
static void expect_origin(struct inquiry *inquiry, int actor, int origin, phl_id id)
{
    int owner = id ? actor_with_id(inquiry, id) : NONE;
    if (owner == NONE && id && !inquiry->ids[origin]) {
        inquiry->ids[origin] = id;
        owner = origin;
    }
    if (owner != origin)
        require(inquiry, actor, false, "the origin is %016" PRIx64 " (%s), and should be %s", id,
                actor_name(owner).text, actor_name(origin).text);
}

static bool is_kernel_of(const struct program *program, int actor, const char *kernel)
{
    if (actor < MAX_SCRIPTS)
        return !strcmp(kernel, kernel_name(program->scripts[actor].kernel));
    if (op_is_job(&program->ops[(actor - MAX_SCRIPTS) % MAX_OPS]))
        return !strncmp(kernel, "builtin.", strlen("builtin."));
    return !*kernel;
}

void expect_fault(struct inquiry *inquiry, int actor, struct fault fault,
                  const struct sighting *sighting)
{
    expect(inquiry, actor, "the code", fault.code, sighting->code);
    expect(inquiry, actor, "the state", fault_state(fault), sighting->state);
    if (!fault.code || inquiry->refuted)
        return;
    expect_origin(inquiry, actor, fault.origin, sighting->origin);
    require(inquiry, actor, is_kernel_of(inquiry->program, fault.origin, sighting->kernel),
            "the error names the kernel \"%s\"", sighting->kernel);
    char message[TEXT_SIZE];
    snprintf(message, sizeof message, FAILURE_FORMAT, fault.origin);
    require(inquiry, actor,
            fault.scripted ? !strcmp(message, sighting->message) : *sighting->message != '\0',
            "the message is \"%s\"", sighting->message);
}

void expect_ending(struct inquiry *inquiry, int actor, const struct ending *ending,
                   const struct sighting *sighting)
{
    if (sighting->state == PHL_PENDING)
        return;
    expect_fault(inquiry, actor, ending->fault, sighting);
    if (ending->fault.code)
        return;
    expect(inquiry, actor, "the result's size", ending->result_size, sighting->result_size);
    require(inquiry, actor, !memcmp(ending->result, sighting->result, ending->result_size),
            "the result has the wrong bytes");
}
