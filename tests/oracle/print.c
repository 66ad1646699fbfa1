/* Operation 7 and its outcome or buffer are "#7", value 7 is "v7" and a job's buffer 7 is "b7". */
#include "tests/oracle/print.h"

#include <inttypes.h>
#include <string.h>

static const char *const state_words[] = {"pending", "done", "error", "canceled"};

struct name actor_name(int actor)
{
    struct name name = {"nothing known"};
    if (actor >= MAX_SCRIPTS + MAX_OPS)
        snprintf(name.text, sizeof name.text, "the first job of #%d",
                 actor - MAX_SCRIPTS - MAX_OPS);
    else if (actor >= MAX_SCRIPTS)
        snprintf(name.text, sizeof name.text, "#%d", actor - MAX_SCRIPTS);
    else if (actor != NONE)
        snprintf(name.text, sizeof name.text, "job %d", actor);
    return name;
}

struct name number_name(int64_t number)
{
    struct name name;
    const char *error = number < 0 && number > -4096 ? strerrorname_np((int)-number) : NULL;
    if (number == -1)
        snprintf(name.text, sizeof name.text, "-1 (no data, or EPERM)");
    else if (error)
        snprintf(name.text, sizeof name.text, "-%s", error);
    else if (number > UINT32_MAX)
        snprintf(name.text, sizeof name.text, "%" PRId64 " bytes %08" PRIx32, number >> 32,
                 (uint32_t)number);
    else
        snprintf(name.text, sizeof name.text, "%" PRId64, number);
    return name;
}

static void print_mode(uint32_t mode, FILE *out)
{
    static const char *const rights[] = {"", "read", "write", "overwrite"};
    fprintf(out, "%s%s%s%s%s", rights[right_of(mode)], mode & PHL_MAYBE ? "+maybe" : "",
            mode & PHL_OR_CANCEL ? "+or-cancel" : "", mode & PHL_RECOVER ? "+recover" : "",
            mode & PHL_LAZY ? "+lazy" : "");
}

static void print_heading(const struct script *script, bool is_child, FILE *out)
{
    static const char *const flaws[] = {"", " bad-priority", " bad-flag", " bad-executor"};
    static const char *const kernels[KERNEL_COUNT] = {"", " strict", " plain"};
    static const char *const priorities[] = {" low", "", " high"};
    fprintf(out, "job %d (", script->number);
    for (int i = 0; i < script->use_count; i++) {
        struct use use = script->uses[i];
        fprintf(out, "%sb%d = ", i ? ", " : "", i);
        print_mode(use.mode, out);
        fprintf(out, " %c%d", is_child ? 'b' : 'v', use.target);
        if (use.part != NONE)
            fprintf(out, "[%d]", use.part);
        if (use.is_range)
            fprintf(out, "[%d..%d)", use.offset, use.offset + use.size);
    }
    fputs(")", out);
    for (int i = 0; i < script->after_count; i++)
        fprintf(out, "%s %s%d", i ? "," : " after", is_child ? "child " : "#", script->after[i]);
    fprintf(out, "%s%s%s%s%s%s%s%s", script->gated ? " gated" : "", script->timeout ? " timed" : "",
            script->detached ? " detached" : "", script->run_anyway ? " run-anyway" : "",
            priorities[script->priority + 1], flaws[script->flaw], kernels[script->kernel],
            script->stubborn ? " stubborn" : "");
}

static void print_action(struct action action, FILE *out)
{
    static const struct {
        const char *words;
        const char *target; /* what precedes each of the two numbers, or NULL if it has none */
        const char *amount;
    } verbs[] = {
        [DO_TOUCH] = {"touch", " b", NULL},
        [DO_RESIZE] = {"resize", " b", " to "},
        [DO_RELEASE] = {"release", " b", NULL},
        [DO_TAKE] = {"take", " b", " into b"},
        [DO_CREATE] = {"create", NULL, NULL},
        [DO_CLAIM] = {"claim", " b", NULL},
        [DO_POLL] = {"poll", " b", NULL},
        [DO_AWAIT_ANY] = {"await", " child ", " or "},
        [DO_FREE] = {"free the handle of", " child ", NULL},
        [DO_SPAWN] = {"spawn", " child ", NULL},
        [DO_AWAIT] = {"await", " child ", NULL},
        [DO_PEEK] = {"peek at", " child ", NULL},
        [DO_CANCEL] = {"cancel", " child ", NULL},
        [DO_DROP] = {"drop", " child ", NULL},
        [DO_JOIN] = {"join", NULL, NULL},
        [DO_OPEN] = {"open the gate", NULL, NULL},
        [DO_SURVEY] = {"peek at the dependencies", NULL, NULL},
        [DO_YIELD] = {"yield", NULL, NULL},
        [DO_DAWDLE] = {"dawdle", NULL, " "},
        [DO_HANG] = {"hang", NULL, NULL},
    };
    fputs(verbs[action.verb].words, out);
    if (verbs[action.verb].target)
        fprintf(out, "%s%d", verbs[action.verb].target, action.target);
    if (verbs[action.verb].amount)
        fprintf(out, "%s%d", verbs[action.verb].amount, action.amount);
}

// NOLINTNEXTLINE(misc-no-recursion): the generator bounds the depth of children
static void print_body(const struct program *program, const struct trace *trace, int number,
                       int indent, FILE *out)
{
    const struct script *script = &program->scripts[number];
    const struct record *record = &trace->records[number];
    if (record->starts)
        fprintf(out, "%*s// started at time %d as %016" PRIx64 "%s\n", indent, "",
                record->start_time, record->id, record->gave_up ? ", and saw a cancel" : "");
    for (int i = 0; i < script->action_count; i++) {
        struct action action = script->actions[i];
        fprintf(out, "%*s%d: ", indent, "", i);
        print_action(action, out);
        if (action.verb == DO_SPAWN) {
            fputs(" = ", out);
            print_heading(&program->scripts[script->children[action.target]], true, out);
        }
        if (i < record->begun)
            fprintf(out, "  // %s", number_name(record->seen[i]).text);
        fputs("\n", out);
        if (action.verb == DO_SPAWN)
            print_body(program, trace, script->children[action.target], indent + 4, out);
    }
    fprintf(out, "%*send %s %s\n", indent, "", state_words[script->ending],
            script->ending == PHL_ERROR ? number_name(script->code).text : "");
}

static void print_value_op(const struct op *op, FILE *out)
{
    switch (op->kind) {
    case OP_VALUE:
        fprintf(out, " v%d, size %d, type %d", op->value, op->size, op->type);
        break;
    case OP_GET:
    case OP_SET:
        fprintf(out, " v%d, %d bytes", op->value, op->size);
        break;
    case OP_COPY:
    case OP_ASSIGN:
    case OP_ALIAS:
        fprintf(out, " v%d from v%d", op->value, op->source);
        break;
    case OP_SPLIT:
    case OP_TILE:
        fprintf(out, " v%d into v%d to v%d", op->source, op->value, op->value + op->count - 1);
        break;
    default:
        fprintf(out, " v%d", op->value);
    }
    for (int i = 0; i < MAX_PARTS && op->ranges[i].size; i++)
        fprintf(out, " [%zu, +%zu]", op->ranges[i].offset, op->ranges[i].size);
    if (op->kind == OP_TILE)
        fprintf(out, ", %dx%d in tiles of %dx%d", op->tiling.rows, op->tiling.row_size,
                op->tiling.tile_rows, op->tiling.tile_row_size);
    if (op->mode) {
        fputs(" ", out);
        print_mode(op->mode, out);
    }
}

static void print_outcome_op(const struct op *op, FILE *out)
{
    static const char *const usages[] = {"at once", "once granted", "after mapping",
                                         "after resizing"};
    if (op->subject != NONE)
        fprintf(out, " #%d", op->subject);
    for (int i = 0; i < op->count; i++)
        fprintf(out, " #%d", op->members[i]);
    if (op->kind == OP_RELEASE)
        fprintf(out, " %s", usages[op->usage]);
    if (op->usage == USAGE_RESIZE)
        fprintf(out, " to %d", op->size);
    if (op->kind == OP_CANCEL_CHILD)
        fprintf(out, ", %s", actor_name(op->script).text);
    if (op->by_other_session)
        fputs(" from another session", out);
    if (op->once_started)
        fputs(" once started", out);
    if (op->code)
        fprintf(out, ", failing with %s", number_name(op->code).text);
}

static void print_reply(const struct reply *reply, FILE *out)
{
    const struct sighting *outcome = &reply->outcome;
    fprintf(out, "  // %s", number_name(reply->status).text);
    if (reply->seen)
        fprintf(out, ", saw %s", number_name(reply->seen).text);
    if (outcome->id)
        fprintf(out, ", id %016" PRIx64, outcome->id);
    if (outcome->state > PHL_PENDING && outcome->state <= PHL_CANCELED)
        fprintf(out, ", %s", state_words[outcome->state]);
    if (outcome->code)
        fprintf(out, " %s from %016" PRIx64 ": %s", number_name(outcome->code).text,
                outcome->origin, outcome->message);
    fputs("\n", out);
}

static void print_op(const struct program *program, const struct op *op, FILE *out)
{
    static const struct {
        const char *word;
        bool on_value;
    } kinds[OP_KINDS] = {
        [OP_VALUE] = {"make", true},
        [OP_FREE] = {"free", true},
        [OP_SUBMIT] = {"submit ", false},
        [OP_EXTERNAL] = {"external", false},
        [OP_COMPLETE] = {"complete", false},
        [OP_ALL] = {"all", false},
        [OP_ANY] = {"any", false},
        [OP_STOPPED] = {"stopped", false},
        [OP_CANCEL] = {"cancel", false},
        [OP_CANCEL_CHILD] = {"cancel a descendant of", false},
        [OP_DROP] = {"free", false},
        [OP_WAIT] = {"wait for", false},
        [OP_POLL] = {"poll", false},
        [OP_FLUSH] = {"flush", false},
        [OP_FINISH] = {"finish", false},
        [OP_ACQUIRE] = {"acquire", true},
        [OP_RELEASE] = {"release", false},
        [OP_GET] = {"get", true},
        [OP_SET] = {"set", true},
        [OP_INSPECT] = {"inspect", true},
        [OP_COPY] = {"copy", true},
        [OP_ASSIGN] = {"assign", true},
        [OP_ALIAS] = {"alias", true},
        [OP_SPLIT] = {"split", true},
        [OP_TILE] = {"tile", true},
        [OP_MERGE] = {"merge", true},
        [OP_PUBLISH] = {"publish", true},
        [OP_UNLINK] = {"unlink", false},
        [OP_OPEN] = {"open", true},
    };
    fputs(kinds[op->kind].word, out);
    if (op->kind == OP_SUBMIT)
        print_heading(&program->scripts[op->script], false, out);
    else if (kinds[op->kind].on_value)
        print_value_op(op, out);
    else
        print_outcome_op(op, out);
    if (op->name != NONE)
        fprintf(out, " name %d", op->name);
}

void print_program(const struct program *program, const struct trace *trace, FILE *out)
{
    for (int i = 0; i < program->op_count; i++) {
        const struct op *op = &program->ops[i];
        fprintf(out, "#%-3d ", i);
        print_op(program, op, out);
        print_reply(&trace->replies[i], out);
        if (op->kind == OP_SUBMIT)
            print_body(program, trace, op->script, 9, out);
    }
}
