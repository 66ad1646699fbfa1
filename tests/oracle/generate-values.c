/* Operations that make values, copy them, divide them and name them. */
#include "tests/oracle/plan.h"

static struct family *family_of(struct plan *plan, int value)
{
    return &plan->families[plan->handles[value].family];
}

static bool has_room(const struct plan *plan, int handles)
{
    return plan->handle_count + handles <= MAX_HANDLES;
}

static int add_handle(struct plan *plan, struct handle handle)
{
    plan->handles[plan->handle_count] = handle;
    return plan->handle_count++;
}

static struct handle new_family(struct plan *plan, int size, enum type type)
{
    plan->families[plan->family_count] = (struct family){.size = size, .type = type};
    return (struct handle){.kind = HANDLE_WHOLE, .family = plan->family_count++, .part = NONE};
}

static bool is_whole(const struct plan *plan, const struct handle *handle)
{
    (void)plan;
    return handle->kind == HANDLE_WHOLE;
}

static bool is_partitioned(const struct plan *plan, const struct handle *handle)
{
    return is_whole(plan, handle) && plan->families[handle->family].part_count > 0;
}

static bool is_undivided(const struct plan *plan, const struct handle *handle)
{
    return is_whole(plan, handle) && !is_partitioned(plan, handle);
}

static bool is_contiguous(const struct plan *plan, const struct handle *handle)
{
    (void)plan;
    return handle->kind != HANDLE_TILE;
}

static bool is_writable(const struct plan *plan, const struct handle *handle)
{
    (void)plan;
    return !handle->read_only;
}

/* Records a built-in job with one access. */
static void plan_builtin(struct plan *plan, struct op *op, int value, uint32_t mode)
{
    gate_set gates = plan_ahead(plan, value, mode);
    plan_enroll(plan, value, mode, gates);
    plan_outcome(plan, op, op->kind == OP_PUBLISH || dice_chance(&plan->dice, 70), gates);
}

/* `target` is what the handle op->value stands for from now on. */
static void plan_transfer(struct plan *plan, struct op *op, struct handle target)
{
    gate_set gates = plan_ahead(plan, op->source, PHL_READ);
    if (target.family == plan->handles[op->value].family)
        gates |= plan_ahead(plan, op->value, PHL_OVERWRITE);
    plan_enroll(plan, op->source, PHL_READ, gates);
    plan->handles[op->value] = target;
    plan_enroll(plan, op->value, PHL_OVERWRITE, gates);
    plan_outcome(plan, op, dice_chance(&plan->dice, 70), gates);
}

void generate_value(struct plan *plan)
{
    struct dice *dice = &plan->dice;
    if (!has_room(plan, 1))
        return;
    struct op *op = plan_add(plan, OP_VALUE);
    int size = dice_size(dice);
    op->size = dice_chance(dice, 5 + dice->mishaps) ? NONE : size;
    op->type = dice_chance(dice, 20) ? TYPE_STRICT + dice_chance(dice, 30) : TYPE_NONE;
    op->value = add_handle(plan, new_family(plan, size, op->type));
    int name = dice_below(dice, NAME_COUNT);
    if (!plan->name_used[name] && dice_chance(dice, 10)) {
        op->name = name;
        plan->name_used[name] = family_of(plan, op->value)->ever_named = true;
    }
}

void generate_free(struct plan *plan)
{
    int value = plan_pick_value(plan, NULL);
    if (value == NONE)
        return;
    plan_add(plan, OP_FREE)->value = value;
    plan->handles[value].freed = true;
}

static struct op *add_blocking(struct plan *plan, enum op_kind kind, int value, uint32_t mode)
{
    if (value == NONE || plan_ahead(plan, value, mode) & plan->closed)
        return NULL;
    struct op *op = plan_add(plan, kind);
    op->value = value;
    op->size = plan_guess_size(plan, value);
    return op;
}

void generate_get(struct plan *plan)
{
    add_blocking(plan, OP_GET, plan_pick_value(plan, NULL), PHL_READ);
}

void generate_set(struct plan *plan)
{
    add_blocking(plan, OP_SET, plan_pick_value(plan, is_writable), PHL_OVERWRITE);
}

void generate_copy(struct plan *plan)
{
    int source = plan_pick_value(plan, NULL);
    if (source == NONE || !has_room(plan, 1))
        return;
    struct op *op = plan_add(plan, OP_COPY);
    op->source = source;
    if (plan->handles[source].kind == HANDLE_ALIAS) {
        op->value = add_handle(plan, plan->handles[source]);
        return;
    }
    enum type type = family_of(plan, source)->type;
    op->value = add_handle(plan, new_family(plan, plan_guess_size(plan, source), type));
    plan_transfer(plan, op, plan->handles[op->value]);
}

void generate_assign(struct plan *plan)
{
    int source = plan_pick_value(plan, NULL);
    int target = plan_pick_value(plan, NULL);
    if (source == NONE || target == NONE)
        return;
    struct handle *handle = &plan->handles[target];
    const struct family *family = family_of(plan, target);
    bool refused = handle->read_only || types_clash(family->type, family_of(plan, source)->type);
    if (family == family_of(plan, source) && dice_chance(&plan->dice, 60))
        return;
    struct op *op = plan_add(plan, OP_ASSIGN);
    op->source = source;
    op->value = target;
    if (refused)
        return;
    struct handle fresh = *handle;
    if (is_undivided(plan, handle) && !family->ever_named)
        fresh = new_family(plan, plan_guess_size(plan, source), family->type);
    plan_transfer(plan, op, fresh);
}

void generate_alias(struct plan *plan)
{
    struct dice *dice = &plan->dice;
    int source = plan_pick_value(plan, is_contiguous);
    if (source == NONE || !has_room(plan, 1))
        return;
    struct handle handle = plan->handles[source];
    int limit = handle.kind == HANDLE_WHOLE ? plan_guess_size(plan, source) : handle.size;
    if (limit == 0)
        return;
    handle.kind = HANDLE_ALIAS;
    handle.size = limit >= 8 && dice_chance(dice, 60) ? 8 : 1 + dice_below(dice, limit);
    handle.read_only |= dice_chance(dice, 25);
    struct op *op = plan_add(plan, OP_ALIAS);
    op->source = source;
    op->ranges[0] = (phl_range){dice_below(dice, limit - handle.size + 1), handle.size};
    op->mode = handle.read_only ? PHL_READ : PHL_WRITE;
    op->value = add_handle(plan, handle);
}

static struct op *add_partition(struct plan *plan, enum op_kind kind)
{
    int whole = plan_pick_value(plan, is_undivided);
    if (whole == NONE || !has_room(plan, MAX_PARTS) || family_of(plan, whole)->size < 12)
        return NULL;
    struct op *op = plan_add(plan, kind);
    op->source = whole;
    op->value = plan->handle_count;
    plan_builtin(plan, op, whole, PHL_WRITE);
    return op;
}

static void add_part(struct plan *plan, struct op *op, enum handle_kind kind, int size)
{
    int family = plan->handles[op->source].family;
    add_handle(plan,
               (struct handle){.kind = kind, .family = family, .part = op->count++, .size = size});
    plan->families[family].part_count = op->count;
}

/* The ranges cover the value or leave gaps, and are listed from any of them on. */
void generate_split(struct plan *plan)
{
    struct dice *dice = &plan->dice;
    struct op *op = add_partition(plan, OP_SPLIT);
    if (!op)
        return;
    int count = 1 + dice_below(dice, 4);
    int share = family_of(plan, op->source)->size / count;
    int first = dice_below(dice, count);
    bool gaps = dice_chance(dice, 40);
    for (int i = 0; i < count; i++) {
        int size = gaps ? 1 + dice_below(dice, share) : share;
        int offset = (first + i) % count * share + dice_below(dice, share - size + 1);
        op->ranges[i] = (phl_range){offset, size};
        add_part(plan, op, HANDLE_RANGE, size);
    }
}

void generate_tile(struct plan *plan)
{
    struct dice *dice = &plan->dice;
    struct op *op = add_partition(plan, OP_TILE);
    if (!op)
        return;
    struct tiling *tiling = &op->tiling;
    tiling->rows = 2 + dice_below(dice, 3);
    tiling->row_size = family_of(plan, op->source)->size / tiling->rows;
    tiling->tile_rows = 2 + dice_below(dice, 2);
    tiling->tile_row_size = (tiling->row_size + 2) / 3 + dice_below(dice, tiling->row_size / 2);
    for (int rows = tiling->rows; rows > 0; rows -= tiling->tile_rows)
        for (int bytes = tiling->row_size; bytes > 0; bytes -= tiling->tile_row_size)
            add_part(plan, op, HANDLE_TILE,
                     MIN(rows, tiling->tile_rows) * MIN(bytes, tiling->tile_row_size));
}

void generate_merge(struct plan *plan)
{
    int whole = plan_pick_value(plan, is_partitioned);
    if (whole == NONE)
        return;
    struct op *op = plan_add(plan, OP_MERGE);
    op->value = whole;
    plan_builtin(plan, op, whole, PHL_WRITE);
    family_of(plan, whole)->part_count = 0;
    for (int i = 0; i < plan->handle_count; i++)
        if (family_of(plan, i) == family_of(plan, whole) && plan->handles[i].part != NONE)
            plan->handles[i].stale = true;
}

void generate_publish(struct plan *plan)
{
    int value = plan_pick_value(plan, is_whole);
    if (value == NONE)
        return;
    struct op *op = plan_add(plan, OP_PUBLISH);
    op->value = value;
    op->name = dice_chance(&plan->dice, 75) ? 0 : dice_below(&plan->dice, NAME_COUNT);
    plan->name_used[op->name] = family_of(plan, value)->ever_named = true;
    plan_builtin(plan, op, value, PHL_READ);
}

void generate_unlink(struct plan *plan)
{
    int name = dice_below(&plan->dice, NAME_COUNT);
    if (plan->name_used[name])
        plan_add(plan, OP_UNLINK)->name = name;
}
