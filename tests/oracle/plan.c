#include "tests/oracle/plan.h"

#include <assert.h>

struct op *plan_add(struct plan *plan, enum op_kind kind)
{
    assert(plan->program->op_count < MAX_OPS);
    struct op *op = &plan->program->ops[plan->program->op_count++];
    *op = (struct op){.kind = kind, .name = NONE, .subject = NONE};
    return op;
}

int plan_index(const struct plan *plan, const struct op *op)
{
    return (int)(op - plan->program->ops);
}

void plan_outcome(struct plan *plan, struct op *op, bool taken, gate_set waits_for)
{
    op->has_outcome = taken;
    plan->usable[plan_index(plan, op)] = taken;
    plan->waits_for[plan_index(plan, op)] = waits_for;
}

gate_set plan_ahead(const struct plan *plan, int value, uint32_t mode)
{
    const struct handle *handle = &plan->handles[value];
    const struct family *family = &plan->families[handle->family];
    gate_set gates = 0;
    for (int i = 0; i < MAX_PARTS; i++)
        if (handle->part == NONE || handle->part == i)
            gates |= family->writers[i] | (right_of(mode) == PHL_READ ? 0 : family->readers[i]);
    return gates;
}

void plan_enroll(struct plan *plan, int value, uint32_t mode, gate_set gates)
{
    const struct handle *handle = &plan->handles[value];
    struct family *family = &plan->families[handle->family];
    for (int i = 0; i < MAX_PARTS; i++)
        if (handle->part == NONE || handle->part == i)
            (right_of(mode) == PHL_READ ? family->readers : family->writers)[i] |= gates;
}

int plan_pick_value(struct plan *plan, bool (*fits)(const struct plan *, const struct handle *))
{
    int candidates[MAX_VALUES];
    int count = 0;
    for (int i = 0; i < plan->handle_count; i++) {
        const struct handle *handle = &plan->handles[i];
        if (!handle->freed && !handle->stale && (!fits || fits(plan, handle)))
            candidates[count++] = i;
    }
    return count ? candidates[dice_below(&plan->dice, count)] : NONE;
}

int plan_guess_size(struct plan *plan, int value)
{
    const struct handle *handle = &plan->handles[value];
    if (dice_mishap(&plan->dice))
        return dice_size(&plan->dice);
    return handle->kind == HANDLE_WHOLE ? plan->families[handle->family].size : handle->size;
}
