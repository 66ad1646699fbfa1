#include "tests/oracle/run.h"

#include "tests/oracle/effect.h"

#include <phalanstery/inspect.h>

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

enum {
    GLANCE_NANOSECONDS = 20000,
    CHILD_GLANCES = 5,
};

struct client {
    const struct link *link;
    phl_connection *connection;
    phl_connection *other_session; /* another session of the same user */
    struct board *board;
    const struct program *program;
    struct trace *trace;
    char *trouble;
    int time;
    phl_value values[MAX_VALUES];
    phl_outcome outcomes[MAX_OPS];
    phl_buffer buffers[MAX_OPS];
};

static const char *const names[NAME_COUNT] = {"first", "second"};
static const char *const types[] = {NULL, STRICT_TYPE, "pear"};

/* For the calls that the interpreter does not see. */
static bool must(struct client *client, int status)
{
    if (status < 0 && !*client->trouble)
        snprintf(client->trouble, TEXT_SIZE, "at #%d: %s", client->time, phl_last_error());
    return status >= 0;
}

static struct reply *reply_of(const struct client *client)
{
    return &client->trace->replies[client->time];
}

static phl_outcome *outcome_of(struct client *client, const struct op *op)
{
    return op->has_outcome ? &client->outcomes[client->time] : NULL;
}

static void note_error(struct sighting *sighting, phl_error *error)
{
    sighting->code = error->code;
    sighting->origin = error->origin;
    snprintf(sighting->kernel, TEXT_SIZE, "%s", error->kernel);
    snprintf(sighting->message, TEXT_SIZE, "%s", error->message);
    phl_error_free(error);
}

/* Asking for an id costs a round trip, so it is left out where nothing can name it as an origin. */
static void observe(struct client *client, phl_outcome outcome, struct sighting *sighting,
                    bool needs_id)
{
    phl_error *error;
    sighting->state = phl_wait(outcome, PHL_FOREVER);
    if (!must(client, sighting->state))
        return;
    if (sighting->state == PHL_DONE)
        sighting->result_size = phl_result(outcome, sighting->result, PHL_RESULT_MAX);
    else if (must(client, phl_outcome_error(outcome, &error)))
        note_error(sighting, error);
    if (needs_id || sighting->state != PHL_DONE)
        must(client, phl_outcome_id(outcome, &sighting->id));
}

static int make_value(struct client *client, const struct op *op)
{
    unsigned char bytes[MAX_BYTES];
    phl_value_spec spec = {.size = sizeof spec, .type = types[op->type]};
    if (op->name != NONE) {
        spec.name = names[op->name];
        spec.flags = PHL_EXCLUSIVE;
    }
    if (op->size != NONE) {
        bytes_invent(bytes, op->size, actor_of_op(client->program, client->time));
        spec.data = bytes;
        spec.data_size = op->size;
        spec.flags |= PHL_CONSTRUCTED;
    }
    return phl_value_create(client->connection, &spec, &client->values[op->value]);
}

static void gather(const struct client *client, const int *indices, int count, phl_outcome *list)
{
    for (int i = 0; i < count; i++)
        list[i] = client->outcomes[indices[i]];
}

static int submit(struct client *client, const struct op *op)
{
    const struct script *script = &client->program->scripts[op->script];
    phl_access accesses[MAX_USES];
    phl_outcome after[MAX_AFTER];
    for (int i = 0; i < script->use_count; i++)
        accesses[i] = phl_use(client->values[script->uses[i].target], script->uses[i].mode);
    gather(client, script->after, script->after_count, after);
    phl_job_spec spec = script_spec(script, accesses, after);
    spec.kernel = client->link->kernels[script->kernel];
    return phl_submit(client->connection, &spec, outcome_of(client, op));
}

static int combine(struct client *client, const struct op *op)
{
    phl_outcome members[MAX_AFTER] = {0};
    gather(client, op->members, op->count, members);
    if (op->kind == OP_STOPPED)
        return phl_stopped(members[0], outcome_of(client, op));
    return (op->kind == OP_ALL ? phl_all : phl_any)(client->connection, members, op->count,
                                                    outcome_of(client, op));
}

static const char *failure_message(const struct client *client, const struct op *op,
                                   char message[TEXT_SIZE])
{
    snprintf(message, TEXT_SIZE, FAILURE_FORMAT, actor_of_op(client->program, op->subject));
    return message;
}

static int complete(struct client *client, const struct op *op)
{
    phl_outcome external = client->outcomes[op->subject];
    char text[TEXT_SIZE];
    if (op->code)
        return phl_external_fail(external, op->code, failure_message(client, op, text));
    bytes_invent(text, op->size, actor_of_op(client->program, op->subject));
    return phl_external_done(external, text, op->size);
}

/*
 * Waits until the script has started, the job `subject` has stopped or the glances are used up. A
 * start is no event that a client can wait for. Waiting on "stopped" looks at no error.
 */
static void await_start(struct client *client, int subject, int script, uint64_t glances)
{
    const struct record *record = &client->board->records[script];
    phl_outcome stopped;
    if (!must(client, phl_stopped(client->outcomes[subject], &stopped)))
        return;
    while (!record->starts && glances-- > 0 && phl_wait(stopped, GLANCE_NANOSECONDS) == PHL_PENDING)
        sched_yield();
    must(client, phl_outcome_free(stopped));
}

static int call_on_outcome(const struct op *op, phl_outcome outcome)
{
    if (op->kind == OP_WAIT || op->kind == OP_POLL)
        return op->kind == OP_WAIT ? phl_wait(outcome, PHL_FOREVER) : phl_poll(outcome);
    int verdict = phl_cancel(outcome);
    /* The other session sees what it has done, which must not count as the client's seeing it. */
    return op->by_other_session && phl_poll(outcome) < 0 ? -ECONNRESET : verdict;
}

/* The flushes order the call between the client's own. */
static int call_by_id(struct client *client, const struct op *op, phl_id id)
{
    phl_connection *caller = op->by_other_session ? client->other_session : client->connection;
    phl_outcome outcome;
    must(client, phl_flush(client->connection));
    int status = phl_outcome_open(caller, id, &outcome);
    if (status < 0)
        return status;
    status = call_on_outcome(op, outcome);
    must(client, phl_outcome_free(outcome));
    must(client, phl_flush(caller));
    must(client, phl_flush(client->connection));
    return status;
}

static int call_on_subject(struct client *client, const struct op *op)
{
    phl_outcome outcome = client->outcomes[op->subject];
    phl_id id = 0;
    if (op->once_started)
        await_start(client, op->subject, client->program->ops[op->subject].script, UINT64_MAX);
    if (!op->by_other_session)
        return call_on_outcome(op, outcome);
    must(client, phl_outcome_id(outcome, &id));
    return call_by_id(client, op, id);
}

/* Returns 0 if the child has not started, or is already gone. */
static int cancel_child(struct client *client, const struct op *op)
{
    const struct record *record = &client->board->records[op->script];
    await_start(client, op->subject, op->script, CHILD_GLANCES);
    int status = record->starts ? call_by_id(client, op, record->id) : 0;
    return status == -ENOENT ? 0 : status;
}

static int free_outcome(phl_outcome *outcome)
{
    int status = phl_outcome_free(*outcome);
    *outcome = (phl_outcome){0};
    return status;
}

static int free_value(phl_value *value)
{
    int status = phl_value_free(*value);
    *value = (phl_value){0};
    return status;
}

static int finish(struct client *client)
{
    phl_error *error;
    struct sighting *sighting = &reply_of(client)->outcome;
    sighting->state = phl_finish(client->connection, PHL_FOREVER, &error);
    if (sighting->state == PHL_ERROR)
        note_error(sighting, error);
    return sighting->state;
}

static int map_and_touch(struct client *client, phl_buffer buffer, uint32_t mode, uint64_t hash)
{
    struct region region = {0};
    void *data;
    int status = phl_buffer_map(buffer, PHL_FOREVER, &data, &region.size);
    if (status < 0)
        return status;
    if (data && must(client, phl_buffer_shape(buffer, &region.rows, &region.stride)))
        region.data = data;
    reply_of(client)->seen = region_touch(region, right_of(mode), &hash);
    return 0;
}

static int release(struct client *client, const struct op *op)
{
    phl_buffer buffer = client->buffers[op->subject];
    void *data;
    int status = 0;
    if (op->usage == USAGE_WAIT)
        must(client, phl_wait(client->outcomes[op->subject], PHL_FOREVER));
    if (op->usage == USAGE_RESIZE)
        status = phl_buffer_resize(buffer, op->size, &data);
    if (op->usage >= USAGE_MAP && status == 0)
        status = map_and_touch(client, buffer, client->program->ops[op->subject].mode,
                               actor_of_op(client->program, op->subject));
    char message[TEXT_SIZE];
    must(client, op->code ? phl_buffer_fail(buffer, op->code, failure_message(client, op, message))
                          : phl_buffer_release(buffer));
    return status;
}

static int get(struct client *client, const struct op *op)
{
    unsigned char bytes[MAX_BYTES];
    uint64_t hash = 0;
    int status = phl_value_get(client->values[op->value], bytes, op->size);
    if (status == 0)
        reply_of(client)->seen = region_touch(region_flat(bytes, op->size), PHL_READ, &hash);
    return status;
}

static int set(struct client *client, const struct op *op)
{
    unsigned char bytes[MAX_BYTES];
    bytes_invent(bytes, op->size, actor_of_op(client->program, client->time));
    return phl_value_set(client->values[op->value], bytes, op->size);
}

/* Unless `denial` is NULL, it receives the error of a buffer that was denied. */
static int read_once(struct client *client, phl_value value, uint32_t mode, struct sighting *denial)
{
    phl_buffer buffer;
    phl_outcome outcome = {0};
    if (!must(client, phl_acquire(value, mode, &buffer, denial ? &outcome : NULL)))
        return 0;
    int status = map_and_touch(client, buffer, mode, 0);
    if (status < 0 && denial)
        observe(client, outcome, denial, false);
    must(client, phl_outcome_free(outcome));
    must(client, phl_buffer_release(buffer));
    return status;
}

static int inspect(struct client *client, phl_value value)
{
    if (!value.bits || read_once(client, value, PHL_READ, &reply_of(client)->outcome) == 0)
        return 0;
    return read_once(client, value, PHL_READ | PHL_RECOVER, NULL);
}

static int open_name(struct client *client, const struct op *op)
{
    phl_value value;
    uint64_t version;
    int status = phl_value_open(client->connection, names[op->name], &value, &version);
    if (status == 0) {
        client->values[op->value] = value;
        reply_of(client)->seen = (int64_t)version;
    }
    return status;
}

static int call_on_value(struct client *client, const struct op *op)
{
    phl_value *value = &client->values[op->value];
    phl_value source = client->values[op->source];
    phl_outcome *outcome = outcome_of(client, op);
    struct tiling tiling = op->tiling;
    switch (op->kind) {
    case OP_VALUE:
        return make_value(client, op);
    case OP_FREE:
        return free_value(value);
    case OP_ACQUIRE:
        return phl_acquire(*value, op->mode, &client->buffers[client->time], outcome);
    case OP_GET:
        return get(client, op);
    case OP_SET:
        return set(client, op);
    case OP_INSPECT:
        return inspect(client, *value);
    case OP_COPY:
        return phl_value_copy(source, value, outcome);
    case OP_ASSIGN:
        return phl_value_assign(*value, source, outcome);
    case OP_ALIAS:
        return phl_value_alias(source, op->ranges[0].offset, op->ranges[0].size, op->mode, value);
    case OP_SPLIT:
        return phl_value_split(source, op->ranges, op->count, value, outcome);
    case OP_TILE:
        return phl_value_tile(source, tiling.rows, tiling.row_size, tiling.tile_rows,
                              tiling.tile_row_size, value, op->count, outcome);
    case OP_MERGE:
        return phl_value_merge(*value, outcome);
    case OP_PUBLISH:
        return phl_publish(*value, names[op->name], outcome);
    case OP_UNLINK:
        return phl_value_unlink(client->connection, names[op->name]);
    default:
        return open_name(client, op);
    }
}

static int call(struct client *client, const struct op *op)
{
    switch (op->kind) {
    case OP_SUBMIT:
        return submit(client, op);
    case OP_EXTERNAL:
        return phl_external_new(client->connection, outcome_of(client, op));
    case OP_COMPLETE:
        return complete(client, op);
    case OP_ALL:
    case OP_ANY:
    case OP_STOPPED:
        return combine(client, op);
    case OP_CANCEL:
    case OP_WAIT:
    case OP_POLL:
        return call_on_subject(client, op);
    case OP_CANCEL_CHILD:
        return cancel_child(client, op);
    case OP_DROP:
        return free_outcome(&client->outcomes[op->subject]);
    case OP_FLUSH:
        return phl_flush(client->connection);
    case OP_FINISH:
        return finish(client);
    case OP_RELEASE:
        return release(client, op);
    default:
        return call_on_value(client, op);
    }
}

static void make_calls(struct client *client)
{
    const struct program *program = client->program;
    memcpy(client->board->scripts, program->scripts,
           program->script_count * sizeof *program->scripts);
    memset(client->board->records, 0, program->script_count * sizeof *client->board->records);
    for (; client->time < program->op_count && !*client->trouble; client->time++) {
        atomic_store(&client->board->time, client->time);
        int status = reply_of(client)->status = call(client, &program->ops[client->time]);
        if (status == -ECONNRESET)
            must(client, status);
    }
}

static void observe_and_free(struct client *client)
{
    for (int i = 0; i < client->program->op_count && !*client->trouble; i++) {
        if (!client->outcomes[i].bits)
            continue;
        client->time = i;
        observe(client, client->outcomes[i], &reply_of(client)->outcome,
                client->program->ops[i].kind == OP_ACQUIRE);
        must(client, free_outcome(&client->outcomes[i]));
    }
    for (int i = 0; i < MAX_VALUES; i++)
        must(client, free_value(&client->values[i]));
}

static bool take_stock(struct client *client, phl_status *stock)
{
    phl_status *status;
    if (phl_status_get(client->connection, &status) < 0)
        return false;
    *stock = *status;
    phl_status_free(status);
    return true;
}

/* A job's memory is freed just after its outcome is set, and no event tells of that. */
static void await_stock(struct client *client, const phl_status *start)
{
    phl_status now = *start;
    while (take_stock(client, &now)) {
        if (now.values == start->values && now.store_bytes == start->store_bytes &&
            now.jobs_unfinished == 0)
            return;
        sched_yield();
    }
    snprintf(client->trouble, TEXT_SIZE,
             "%" PRIu64 " values, %" PRIu64 " bytes and %" PRIu64 " jobs were left",
             now.values - start->values, now.store_bytes - start->store_bytes, now.jobs_unfinished);
}

bool run(const struct rig *rig, enum transport transport, const struct program *program,
         struct trace *trace, char trouble[TEXT_SIZE])
{
    struct client client = {.link = &rig->links[transport],
                            .connection = rig->links[transport].connection,
                            .other_session =
                                rig->links[(transport + 1) % TRANSPORT_COUNT].connection,
                            .board = rig->board,
                            .program = program,
                            .trace = trace,
                            .trouble = trouble};
    phl_status start = {0};
    *trouble = '\0';
    memset(trace->replies, 0, program->op_count * sizeof *trace->replies);
    rig_arm(rig);
    must(&client, take_stock(&client, &start) ? 0 : -ECONNRESET);
    make_calls(&client);
    observe_and_free(&client);
    if (!*trouble)
        await_stock(&client, &start);
    if (!rig_disarm())
        strncat(trouble, " (it hung, and the daemon was killed)", TEXT_SIZE - strlen(trouble) - 1);
    memcpy(trace->records, rig->board->records, program->script_count * sizeof *trace->records);
    return !*trouble;
}
