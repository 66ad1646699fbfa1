#include "tests/oracle/generate.h"

#include "tests/oracle/plan.h"

enum {
    MIN_CALLS = 8,
    MAX_CALLS = 70,
};

static struct op *op_at(const struct plan *plan, int index)
{
    return &plan->program->ops[index];
}

static gate_set close_gate(struct plan *plan, const struct op *op)
{
    gate_set gate = 1U << plan->gate_count;
    plan->gates[plan->gate_count++] = plan_index(plan, op);
    plan->closed |= gate;
    return gate;
}

static gate_set gate_of(const struct plan *plan, int index)
{
    for (int i = 0; i < plan->gate_count; i++)
        if (plan->gates[i] == index)
            return 1U << i;
    return 0;
}

static bool may_block_on(const struct plan *plan, int index)
{
    return !(plan->waits_for[index] & plan->closed);
}

/* An outcome that the client has, most often a recent one, or NONE. */
static int pick_outcome(struct plan *plan)
{
    int candidates[MAX_OPS];
    int count = 0;
    for (int i = plan->program->op_count - 1; i >= 0; i--)
        if (plan->usable[i])
            candidates[count++] = i;
    if (count > 3 && dice_chance(&plan->dice, 60))
        count = 3;
    return count ? candidates[dice_below(&plan->dice, count)] : NONE;
}

static int pick_closed_external(struct plan *plan)
{
    int gate = dice_below(&plan->dice, plan->gate_count + 1);
    for (; gate < plan->gate_count; gate++)
        if (plan->closed & 1U << gate && op_at(plan, plan->gates[gate])->kind == OP_EXTERNAL)
            return plan->gates[gate];
    return NONE;
}

/* Adds up to `wanted` outcomes to a list, and returns the gates that they may wait for. */
static gate_set pick_members(struct plan *plan, int wanted, int *members, int *count)
{
    gate_set gates = 0;
    while (wanted-- > 0) {
        int member = dice_chance(&plan->dice, 40) ? pick_closed_external(plan) : NONE;
        if (member == NONE)
            member = pick_outcome(plan);
        if (member == NONE)
            break;
        members[(*count)++] = member;
        gates |= plan->waits_for[member];
    }
    return gates;
}

static void offer_values(const struct plan *plan, struct brief *brief)
{
    for (int i = 0; i < plan->handle_count; i++) {
        const struct handle *handle = &plan->handles[i];
        int part_count = plan->families[handle->family].part_count;
        if (handle->freed)
            continue;
        brief->offers[brief->offer_count++] = (struct offer){
            .target = i,
            .family = handle->family,
            .part = handle->part,
            .part_count = handle->kind == HANDLE_WHOLE ? part_count : 0,
            .writable = !handle->read_only,
            .gone = handle->stale,
        };
    }
}

static void generate_submit(struct plan *plan)
{
    struct dice *dice = &plan->dice;
    if (plan->program->script_count == MAX_SCRIPTS)
        return;
    struct brief brief = {.may_hang = plan->gate_count < MAX_GATES && dice_mishap(dice)};
    offer_values(plan, &brief);
    int wanted = dice_chance(dice, 35) ? 1 + dice_below(dice, 2) * dice_below(dice, MAX_AFTER) : 0;
    gate_set gates = pick_members(plan, wanted, brief.after, &brief.after_count);
    struct script *script = generate_script(dice, plan->program, &brief);
    /* One that could look at an error would race with phl_finish(), which does not wait for it. */
    script->detached = !script->run_anyway && !script->child_count && dice_chance(dice, 5);
    struct op *op = plan_add(plan, OP_SUBMIT);
    op->script = script->number;
    if (brief.may_hang)
        gates |= close_gate(plan, op);
    for (int i = 0; i < script->use_count; i++)
        gates |= plan_ahead(plan, script->uses[i].target, script->uses[i].mode);
    for (int i = 0; i < script->use_count; i++)
        plan_enroll(plan, script->uses[i].target, script->uses[i].mode, gates);
    bool races = brief.may_hang || script->after_count > 1 || script->timeout;
    plan_outcome(plan, op, races || dice_chance(dice, 70), gates);
}

static void generate_external(struct plan *plan)
{
    if (plan->gate_count == MAX_GATES)
        return;
    struct op *op = plan_add(plan, OP_EXTERNAL);
    plan_outcome(plan, op, true, close_gate(plan, op));
}

static void generate_composite(struct plan *plan)
{
    struct dice *dice = &plan->dice;
    enum op_kind kind = OP_ALL + dice_below(dice, 3);
    struct op draft = {0};
    int wanted = kind == OP_STOPPED ? 1 : dice_below(dice, MAX_AFTER + 1);
    gate_set gates = pick_members(plan, wanted, draft.members, &draft.count);
    if (draft.count == 0 && kind != OP_ALL)
        return;
    struct op *op = plan_add(plan, kind);
    for (; op->count < draft.count; op->count++)
        op->members[op->count] = draft.members[op->count];
    plan_outcome(plan, op, true, gates);
}

static void generate_acquire(struct plan *plan)
{
    struct dice *dice = &plan->dice;
    int value = plan_pick_value(plan, NULL);
    if (value == NONE || plan->gate_count == MAX_GATES)
        return;
    struct op *op = plan_add(plan, OP_ACQUIRE);
    op->value = value;
    op->mode = dice_mode(dice, !plan->handles[value].read_only);
    gate_set gates = plan_ahead(plan, value, op->mode);
    plan_enroll(plan, value, op->mode, gates | close_gate(plan, op));
    plan_outcome(plan, op, dice_chance(dice, 60), gates);
}

static struct op *add_on(struct plan *plan, enum op_kind kind, int subject)
{
    struct op *op = plan_add(plan, kind);
    op->subject = subject;
    return op;
}

static void add_cancel(struct plan *plan, int subject)
{
    const struct op *made_by = op_at(plan, subject);
    if (made_by->kind != OP_ACQUIRE)
        plan->closed &= ~gate_of(plan, subject);
    struct op *op = add_on(plan, OP_CANCEL, subject);
    op->by_other_session = dice_chance(&plan->dice, 35);
    if (made_by->kind != OP_SUBMIT)
        return;
    watch_descendants(plan->program, &plan->program->scripts[made_by->script]);
    op->once_started =
        may_block_on(plan, subject) && dice_chance(&plan->dice, gate_of(plan, subject) ? 80 : 30);
}

static void generate_cancel(struct plan *plan)
{
    int subject = pick_outcome(plan);
    if (subject != NONE)
        add_cancel(plan, subject);
}

/* Scripts are numbered in the order of their drafting, so a job's descendants follow it. */
static int count_descendants(const struct program *program, int root)
{
    int count = 0;
    while (root + count + 1 < program->script_count &&
           program->scripts[root + count + 1].root == root)
        count++;
    return count;
}

static void generate_child_cancel(struct plan *plan)
{
    int subject = pick_outcome(plan);
    if (subject == NONE || op_at(plan, subject)->kind != OP_SUBMIT)
        return;
    int root = op_at(plan, subject)->script;
    int count = count_descendants(plan->program, root);
    if (count == 0)
        return;
    struct op *op = add_on(plan, OP_CANCEL_CHILD, subject);
    op->script = root + 1 + dice_below(&plan->dice, count);
    op->by_other_session = dice_chance(&plan->dice, 65);
    watch_descendants(plan->program, &plan->program->scripts[root]);
}

static void add_completion(struct plan *plan, int external)
{
    struct op *op = add_on(plan, OP_COMPLETE, external);
    if (dice_mishap(&plan->dice))
        op->code = dice_code(&plan->dice);
    else
        op->size = dice_below(&plan->dice, PHL_RESULT_MAX + 1);
}

static void add_drop(struct plan *plan, int subject)
{
    add_on(plan, OP_DROP, subject);
    plan->usable[subject] = false;
}

/* Returns false if the buffer has to stay, because the client would have to wait for it. */
static bool add_release(struct plan *plan, int acquired)
{
    struct dice *dice = &plan->dice;
    const struct op *acquire = op_at(plan, acquired);
    bool abandon = !acquire->has_outcome && dice_chance(dice, 20);
    if (!abandon && !may_block_on(plan, acquired))
        return false;
    struct op *op = add_on(plan, OP_RELEASE, acquired);
    if (abandon)
        return true;
    op->usage = USAGE_MAP;
    if (plan->usable[acquired] && dice_chance(dice, 15))
        op->usage = USAGE_WAIT;
    else if (right_of(acquire->mode) != PHL_READ && dice_chance(dice, 30))
        op->usage = USAGE_RESIZE;
    op->size = dice_size(dice);
    if (dice_chance(dice, 2 * dice->mishaps))
        op->code = dice_code(dice);
    return true;
}

static void open_gate(struct plan *plan, int gate)
{
    int index = plan->gates[gate];
    enum op_kind kind = op_at(plan, index)->kind;
    if (!(plan->closed & 1U << gate) || (kind == OP_ACQUIRE && !add_release(plan, index)))
        return;
    if (kind == OP_SUBMIT)
        add_cancel(plan, index);
    else if (kind == OP_EXTERNAL && dice_chance(&plan->dice, plan->dice.mishaps / 2))
        add_drop(plan, index);
    else if (kind == OP_EXTERNAL)
        add_completion(plan, index);
    plan->closed &= ~(1U << gate);
}

static void generate_opening(struct plan *plan)
{
    if (!plan->gate_count)
        return;
    int gate = dice_below(&plan->dice, plan->gate_count);
    int index = plan->gates[gate];
    if (plan->closed & 1U << gate)
        open_gate(plan, gate);
    else if (op_at(plan, index)->kind == OP_EXTERNAL && plan->usable[index] &&
             dice_mishap(&plan->dice))
        add_completion(plan, index);
}

/* The daemon picks the results of a publish and an acquire, so the interpreter must see them. */
static void generate_drop(struct plan *plan)
{
    int subject = pick_outcome(plan);
    if (subject != NONE && !(gate_of(plan, subject) & plan->closed) &&
        op_at(plan, subject)->kind != OP_PUBLISH && op_at(plan, subject)->kind != OP_ACQUIRE)
        add_drop(plan, subject);
}

static void generate_look(struct plan *plan)
{
    int subject = pick_outcome(plan);
    if (subject == NONE || dice_chance(&plan->dice, 25)) {
        plan_add(plan, OP_FLUSH);
        return;
    }
    bool waits = may_block_on(plan, subject) && dice_chance(&plan->dice, 50);
    add_on(plan, waits ? OP_WAIT : OP_POLL, subject)->by_other_session =
        dice_chance(&plan->dice, 25);
}

static const struct {
    void (*generate)(struct plan *);
    int weight;
} calls[] = {
    {generate_submit, 110}, {generate_external, 8}, {generate_composite, 10},
    {generate_acquire, 10}, {generate_cancel, 12},  {generate_opening, 10},
    {generate_drop, 2},     {generate_look, 10},    {generate_value, 3},
    {generate_free, 1},     {generate_get, 5},      {generate_set, 4},
    {generate_copy, 4},     {generate_assign, 6},   {generate_alias, 6},
    {generate_split, 8},    {generate_tile, 6},     {generate_merge, 12},
    {generate_publish, 6},  {generate_unlink, 1},   {generate_child_cancel, 25},
};

/* A split or a merge that ends before its turn must still order the whole against the parts. */
static bool is_worth_canceling(const struct plan *plan, int index)
{
    enum op_kind kind = op_at(plan, index)->kind;
    return (kind == OP_SPLIT || kind == OP_TILE || kind == OP_MERGE) && plan->usable[index] &&
           !may_block_on(plan, index);
}

/* Each program leaves some kinds of call out and favors others, so that the rare ones meet. */
static void generate_body(struct plan *plan)
{
    struct dice *dice = &plan->dice;
    int weights[G_N_ELEMENTS(calls)] = {calls[0].weight};
    for (size_t i = 1; i < G_N_ELEMENTS(calls); i++)
        weights[i] = calls[i].weight * dice_below(dice, 3);
    for (int values = 1 + dice_below(dice, 4); values > 0; values--)
        generate_value(plan);
    if (dice_chance(dice, 40))
        generate_acquire(plan);
    if (dice_chance(dice, 40))
        generate_external(plan);
    for (int left = MIN_CALLS + dice_below(dice, MAX_CALLS - MIN_CALLS); left > 0; left--) {
        int last = plan->program->op_count - 1;
        if (is_worth_canceling(plan, last) && dice_chance(dice, 50))
            add_cancel(plan, last);
        else
            calls[dice_weighted(dice, weights, G_N_ELEMENTS(calls))].generate(plan);
    }
}

/* A gate waits only for earlier ones, so some gate can always be opened. */
static void generate_ending(struct plan *plan)
{
    while (plan->closed)
        open_gate(plan, dice_below(&plan->dice, plan->gate_count));
    plan_add(plan, OP_FINISH);
    for (int i = 0; i < plan->handle_count; i++)
        if (!plan->handles[i].freed && !plan->handles[i].stale)
            plan_add(plan, OP_INSPECT)->value = i;
    for (int name = 0; name < NAME_COUNT; name++) {
        if (!plan->name_used[name])
            continue;
        struct op *op = plan_add(plan, OP_OPEN);
        op->name = name;
        op->value = plan->handle_count++;
        plan_add(plan, OP_INSPECT)->value = op->value;
        plan_add(plan, OP_UNLINK)->name = name;
    }
}

void generate(struct program *program, uint32_t seed)
{
    struct plan plan = {.program = program};
    program->seed = seed;
    program->op_count = 0;
    program->script_count = 0;
    dice_init(&plan.dice, seed);
    generate_body(&plan);
    generate_ending(&plan);
    dice_deinit(&plan.dice);
}
