/*
 * A script never waits for itself: it opens its children's gate before it waits or ends. The rest
 * of what is tracked here only steers the odds, so that most actions do something.
 */
#include "tests/oracle/generate-script.h"

#include <string.h>

enum {
    MAX_DEPTH = 2,
    MAX_TIMEOUT = 50000,
    SHORT_ARGS = 64,
    RANGE_MAX = 7,     /* for offsets and sizes, so that ranges often overlap and mostly fit */
    CLOSING_ROOM = 12, /* actions that the last move and the closing ones may take */
};

struct draft {
    struct dice *dice;
    struct program *program;
    struct script *script;
    int depth;
    bool may_hang;
    struct offer buffers[MAX_BUFFERS];
    int buffer_count;
    bool away[MAX_BUFFERS]; /* unclaimed or lent */
    bool touched[MAX_BUFFERS];
    bool canceled[MAX_CHILDREN];
    bool gate_closed;
    bool gate_used;
};

static struct script *draft_script(struct dice *dice, struct program *program,
                                   const struct brief *brief, int depth);

static bool may_promise(const struct script *script)
{
    return script->kernel != KERNEL_PLAIN;
}

static void emit(struct draft *draft, enum verb verb, int target, int amount)
{
    struct script *script = draft->script;
    if (draft->gate_closed && (verb_waits(verb) || verb == DO_OPEN)) {
        script->actions[script->action_count++] = (struct action){DO_OPEN, 0, 0};
        draft->gate_closed = false;
    }
    if (verb != DO_OPEN && script->action_count < MAX_ACTIONS - 1)
        script->actions[script->action_count++] = (struct action){verb, target, amount};
}

static bool offers_overlap(const struct offer *a, const struct offer *b)
{
    return a->family == b->family && (a->part == NONE || b->part == NONE || a->part == b->part);
}

static bool conflicts(const struct draft *draft, const struct offer *offer)
{
    for (int i = 0; i < draft->buffer_count; i++)
        if (offers_overlap(&draft->buffers[i], offer) &&
            (offer->writable || draft->buffers[i].writable))
            return true;
    return false;
}

static void add_use(struct draft *draft, struct offer offer, struct use use)
{
    int buffer = draft->buffer_count++;
    offer.target = buffer;
    offer.writable = right_of(use.mode) != PHL_READ;
    offer.blank = right_of(use.mode) == PHL_OVERWRITE;
    offer.gone = false;
    draft->buffers[buffer] = offer;
    draft->away[buffer] = use.mode & PHL_LAZY;
    draft->script->uses[draft->script->use_count++] = use;
}

/*
 * Whether the child names the buffer in both ways, which the interpreter does not follow, or has a
 * range that overlaps this one. `*is_mixed` tells which.
 */
static bool range_conflicts(const struct script *script, struct use use, bool *is_mixed)
{
    bool overlaps = false;
    for (const struct use *other = script->uses; other < script->uses + script->use_count;
         other++) {
        if (other->target != use.target)
            continue;
        *is_mixed |= other->is_range != use.is_range;
        overlaps |= use.is_range && other->offset < use.offset + use.size &&
                    use.offset < other->offset + other->size;
    }
    return overlaps || *is_mixed;
}

static void draft_range(struct draft *draft, struct offer *offer, struct use *use)
{
    int most = dice_mishap(draft->dice) ? MAX_BYTES / 2 : RANGE_MAX;
    use->is_range = true;
    use->offset = dice_below(draft->dice, most);
    use->size = dice_below(draft->dice, most);
    offer->family = MAX_OPS + draft->script->number * MAX_BUFFERS + draft->buffer_count;
    offer->part = NONE;
    offer->part_count = 0;
}

static void draft_use(struct draft *draft, struct offer offer)
{
    struct dice *dice = draft->dice;
    bool careless = dice_mishap(dice);
    bool could_write = offer.writable;
    struct use use = {
        .target = offer.target, .part = NONE, .mode = dice_mode(dice, offer.writable || careless)};
    if (offer.blank && !careless)
        use.mode = (use.mode & ~PHL_RIGHT_MASK) | PHL_OVERWRITE;
    if (dice_chance(dice, dice->laziness))
        use.mode |= PHL_LAZY;
    if (careless && dice_chance(dice, 4))
        use.mode = PHL_READ | PHL_MAYBE | PHL_RECOVER;
    if (draft->depth > 0 && offer.part_count && dice_chance(dice, 70)) {
        use.part = offer.part = dice_below(dice, offer.part_count);
        offer.part_count = 0;
    } else if (draft->depth > 0 && dice_chance(dice, 45)) {
        draft_range(draft, &offer, &use);
    }
    offer.writable = right_of(use.mode) != PHL_READ;
    bool is_mixed = false;
    if (range_conflicts(draft->script, use, &is_mixed) && (is_mixed || !careless))
        return;
    if ((offer.gone || conflicts(draft, &offer)) && !(careless && dice_chance(dice, 50)))
        return;
    add_use(draft, offer, use);
    if (could_write && !offer.writable && (!use.is_range || careless) &&
        draft->buffer_count < MAX_USES && dice_chance(dice, dice->laziness)) {
        offer.writable = true;
        use.mode = (dice_mode(dice, false) & ~PHL_RIGHT_MASK) | PHL_LAZY |
                   (dice_chance(dice, 80) ? PHL_WRITE : PHL_OVERWRITE);
        add_use(draft, offer, use);
    }
}

static void draft_uses(struct draft *draft, const struct brief *brief)
{
    int tries = brief->offer_count ? 1 + dice_below(draft->dice, MAX_USES) : 0;
    while (tries-- > 0 && draft->buffer_count < MAX_USES)
        draft_use(draft, brief->offers[dice_below(draft->dice, brief->offer_count)]);
}

static void release(struct draft *draft, int buffer)
{
    emit(draft, DO_RELEASE, buffer, 0);
    draft->buffers[buffer].gone = true;
}

/* Usually claims the buffer if it is away, after releasing a read that is ahead of it. */
static void fetch(struct draft *draft, int buffer)
{
    struct offer *offer = &draft->buffers[buffer];
    if (!draft->away[buffer] || dice_chance(draft->dice, 8) ||
        (offer->gone && !dice_mishap(draft->dice)))
        return;
    if (dice_chance(draft->dice, 15))
        emit(draft, DO_POLL, buffer, 0);
    for (int i = 0; i < buffer && offer->writable; i++)
        if (offers_overlap(&draft->buffers[i], offer) && !draft->buffers[i].gone &&
            !dice_mishap(draft->dice))
            release(draft, i);
    emit(draft, DO_CLAIM, buffer, 0);
    draft->away[buffer] = false;
}

static void touch(struct draft *draft, int buffer)
{
    fetch(draft, buffer);
    emit(draft, DO_TOUCH, buffer, 0);
    draft->touched[buffer] = true;
    draft->buffers[buffer].blank = false;
}

static void resize(struct draft *draft, int buffer)
{
    fetch(draft, buffer);
    emit(draft, DO_RESIZE, buffer, dice_size(draft->dice));
    draft->buffers[buffer].blank = false;
}

static int pick_buffer(struct draft *draft, bool writable)
{
    int buffer = 0;
    for (int tries = 0; tries < 3; tries++) {
        buffer = dice_below(draft->dice, draft->buffer_count);
        if (!draft->buffers[buffer].gone && (draft->buffers[buffer].writable || !writable))
            break;
    }
    return buffer;
}

static void take(struct draft *draft)
{
    int from = pick_buffer(draft, true);
    int to = pick_buffer(draft, true);
    if (from == to)
        return;
    fetch(draft, from);
    fetch(draft, to);
    emit(draft, DO_TAKE, from, to);
    if (dice_chance(draft->dice, 50))
        resize(draft, from);
}

static void create(struct draft *draft)
{
    if (draft->buffer_count == MAX_BUFFERS)
        return;
    int buffer = draft->buffer_count++;
    int family = MAX_OPS + draft->script->number * MAX_BUFFERS + buffer;
    draft->buffers[buffer] =
        (struct offer){.target = buffer, .family = family, .part = NONE, .writable = true};
    emit(draft, DO_CREATE, 0, 0);
    if (dice_chance(draft->dice, 80))
        resize(draft, buffer);
}

/* Picks a child that was spawned already and that its parent then watches, or returns NONE. */
static int pick_child(struct draft *draft)
{
    if (!draft->script->child_count)
        return NONE;
    int child = dice_below(draft->dice, draft->script->child_count);
    draft->program->scripts[draft->script->children[child]].watched = true;
    return child;
}

static void await_child(struct draft *draft)
{
    int child = pick_child(draft);
    if (child == NONE)
        return;
    if (dice_chance(draft->dice, 30)) {
        emit(draft, DO_AWAIT_ANY, child, pick_child(draft));
        return;
    }
    int joins = draft->script->kernel == KERNEL_PLAIN ? 60 : 25;
    emit(draft, dice_chance(draft->dice, joins) ? DO_JOIN : DO_AWAIT, child, 0);
    if (dice_chance(draft->dice, 65))
        emit(draft, DO_PEEK, child, 0);
}

static void drop_child(struct draft *draft)
{
    int child = pick_child(draft);
    if (child != NONE)
        emit(draft, dice_chance(draft->dice, 70) ? DO_DROP : DO_FREE, child, 0);
}

static void cancel_child(struct draft *draft)
{
    int child = pick_child(draft);
    if (child == NONE || draft->canceled[child])
        return;
    draft->canceled[child] = true;
    watch_descendants(draft->program, &draft->program->scripts[draft->script->children[child]]);
    emit(draft, DO_CANCEL, child, 0);
}

static void brief_child(struct draft *draft, struct brief *brief)
{
    for (int i = 0; i < draft->buffer_count; i++) {
        struct offer *offer = &brief->offers[brief->offer_count++];
        *offer = draft->buffers[i];
        bool claimed = i >= draft->script->use_count || draft->touched[i] ||
                       !(draft->script->uses[i].mode & PHL_LAZY);
        offer->gone |= draft->away[i] && !claimed;
    }
    while (draft->script->child_count && brief->after_count < MAX_AFTER &&
           dice_chance(draft->dice, 25))
        brief->after[brief->after_count++] = pick_child(draft);
    brief->may_hang = draft->may_hang && dice_chance(draft->dice, 50);
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it

static void spawn(struct draft *draft)
{
    struct script *script = draft->script;
    if (script->child_count == MAX_CHILDREN || draft->program->script_count == MAX_SCRIPTS)
        return;
    struct brief brief = {0};
    brief_child(draft, &brief);
    struct script *child = draft_script(draft->dice, draft->program, &brief, draft->depth + 1);
    child->watched = dice_chance(draft->dice, 30) || child->after_count > 1 || child->timeout;
    child->gated = may_promise(script) && (draft->gate_closed || !draft->gate_used) &&
                   dice_chance(draft->dice, 35);
    draft->gate_closed |= child->gated;
    draft->gate_used |= child->gated;
    for (int i = 0; i < child->use_count; i++) {
        int buffer = child->uses[i].target;
        draft->away[buffer] |= draft->buffers[buffer].writable;
        draft->buffers[buffer].blank = false;
    }
    script->children[script->child_count] = child->number;
    emit(draft, DO_SPAWN, script->child_count++, 0);
}

enum move {
    MOVE_TOUCH,
    MOVE_RESIZE,
    MOVE_RELEASE,
    MOVE_TAKE,
    MOVE_CREATE,
    MOVE_POLL,
    MOVE_YIELD,
    MOVE_DAWDLE,
    MOVE_HANG,
    MOVE_SPAWN,
    MOVE_AWAIT,
    MOVE_CANCEL,
    MOVE_COUNT,
};

static enum move pick_move(struct draft *draft, bool fertile)
{
    bool buffers = draft->buffer_count > 0;
    bool children = draft->script->child_count > 0;
    const int weights[MOVE_COUNT] = {
        [MOVE_TOUCH] = 24 * buffers,
        [MOVE_RESIZE] = 7 * buffers,
        [MOVE_RELEASE] = 6 * buffers,
        [MOVE_TAKE] = 5 * buffers,
        [MOVE_CREATE] = 4,
        [MOVE_POLL] = 4 * buffers,
        [MOVE_YIELD] = 14,
        [MOVE_DAWDLE] = 3,
        [MOVE_HANG] = 12 * (draft->may_hang && may_promise(draft->script)),
        [MOVE_SPAWN] = 60 * fertile,
        [MOVE_AWAIT] = 14 * children,
        [MOVE_CANCEL] = 7 * children,
    };
    return dice_weighted(draft->dice, weights, MOVE_COUNT);
}

static void draft_move(struct draft *draft, enum move move)
{
    switch (move) {
    case MOVE_TOUCH:
        touch(draft, pick_buffer(draft, false));
        break;
    case MOVE_RESIZE:
        resize(draft, pick_buffer(draft, true));
        break;
    case MOVE_RELEASE:
        release(draft, pick_buffer(draft, false));
        break;
    case MOVE_TAKE:
        take(draft);
        break;
    case MOVE_CREATE:
        create(draft);
        break;
    case MOVE_POLL:
        emit(draft, DO_POLL, pick_buffer(draft, false), 0);
        break;
    case MOVE_YIELD:
        emit(draft, DO_YIELD, 0, 0);
        break;
    case MOVE_DAWDLE:
        emit(draft, DO_DAWDLE, 0, dice_below(draft->dice, 40));
        break;
    case MOVE_HANG:
        emit(draft, DO_HANG, 0, 0);
        break;
    case MOVE_SPAWN:
        spawn(draft);
        break;
    case MOVE_AWAIT:
        await_child(draft);
        break;
    default:
        cancel_child(draft);
    }
}

static void draft_actions(struct draft *draft)
{
    struct dice *dice = draft->dice;
    struct script *script = draft->script;
    bool fertile = draft->depth < MAX_DEPTH && dice_chance(dice, dice->fertility);
    if (script->after_count)
        emit(draft, DO_SURVEY, 0, 0);
    for (int i = 0; i < script->use_count; i++)
        if (dice_chance(dice, draft->away[i] ? 15 : 60))
            touch(draft, i);
    int moves = dice_below(dice, 4) + 3 * fertile;
    while (moves-- > 0 && script->action_count < MAX_ACTIONS - CLOSING_ROOM)
        draft_move(draft, pick_move(draft, fertile));
    for (int i = 0; i < draft->buffer_count; i++)
        if (!draft->buffers[i].gone && dice_chance(dice, draft->touched[i] ? 50 : 80))
            touch(draft, i);
    if (dice_chance(dice, 25))
        drop_child(draft);
    emit(draft, DO_OPEN, 0, 0);
}

static void draft_traits(struct dice *dice, struct script *script)
{
    script->ending = PHL_DONE;
    if (dice_mishap(dice))
        script->ending = dice_chance(dice, 65) ? PHL_ERROR : PHL_CANCELED;
    script->code = dice_code(dice);
    script->result_size = dice_chance(dice, 70) ? 8 : dice_below(dice, PHL_RESULT_MAX + 1);
    script->priority = dice_chance(dice, 30) ? dice_below(dice, 3) - 1 : PHL_PRIORITY_NORMAL;
    script->run_anyway = dice_chance(dice, script->after_count ? 35 : 3);
    if (dice_mishap(dice) && dice_chance(dice, 20))
        script->timeout = 1 + dice_below(dice, MAX_TIMEOUT);
    script->stubborn = dice_chance(dice, 50);
    if (dice_mishap(dice) && dice_chance(dice, 12))
        script->flaw = FLAW_PRIORITY + dice_below(dice, 3);
    bool fits = script->use_count == 1 && right_of(script->uses[0].mode) == PHL_WRITE;
    if (dice_mishap(dice) && dice_chance(dice, fits ? 70 : 3))
        script->kernel = KERNEL_STRICT;
}

/* The daemon has a shorter path for a plain kernel with short arguments and no options. */
static void make_bare(struct dice *dice, struct script *script)
{
    script->kernel = KERNEL_PLAIN;
    script->priority = PHL_PRIORITY_NORMAL;
    script->flaw = FLAW_NONE;
    script->timeout = 0;
    script->run_anyway = false;
    int most = dice_chance(dice, 85) ? SHORT_ARGS : (int)sizeof *script;
    script->args_size = most - dice_below(dice, most - (int)sizeof script->number + 1);
}

static struct script *draft_script(struct dice *dice, struct program *program,
                                   const struct brief *brief, int depth)
{
    struct script *script = &program->scripts[program->script_count];
    memset(script, 0, sizeof *script);
    script->number = program->script_count++;
    script->args_size = sizeof *script;
    script->kernel = dice_chance(dice, dice->plainness) ? KERNEL_PLAIN : KERNEL_HOOKED;
    bool bare = script->kernel == KERNEL_PLAIN && dice_chance(dice, 80);
    script->after_count = bare ? 0 : brief->after_count;
    memcpy(script->after, brief->after, sizeof script->after);
    struct draft draft = {.dice = dice,
                          .program = program,
                          .script = script,
                          .depth = depth,
                          .may_hang = brief->may_hang};
    if (!bare || depth == 0 || dice_chance(dice, 25))
        draft_uses(&draft, brief);
    draft_traits(dice, script);
    if (bare)
        make_bare(dice, script);
    draft.may_hang |= script->timeout > 0;
    draft_actions(&draft);
    if (script->timeout)
        watch_descendants(program, script);
    return script;
}

void watch_descendants(struct program *program, const struct script *script)
{
    for (int i = 0; i < script->child_count; i++) {
        struct script *child = &program->scripts[script->children[i]];
        child->watched = true;
        watch_descendants(program, child);
    }
}

// NOLINTEND(misc-no-recursion)

struct script *generate_script(struct dice *dice, struct program *program,
                               const struct brief *brief)
{
    struct script *root = draft_script(dice, program, brief, 0);
    for (int i = root->number; i < program->script_count; i++)
        program->scripts[i].root = root->number;
    return root;
}
