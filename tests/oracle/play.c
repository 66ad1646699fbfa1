#include "tests/oracle/play.h"

#include "tests/oracle/ranges.h"

#include <errno.h>

enum {
    BARE_ARGS_MAX = 256
};

struct frame {
    struct task *task;
    const struct script *script;
    const struct record *record;
    const struct frame *parent;
    uint64_t hash;
    struct fault fault; /* that ended the kernel */
    struct storage created[MAX_BUFFERS];
    struct ranges *ranges; /* room for those of each buffer */
    struct ending children[MAX_CHILDREN];
    bool awaited[MAX_CHILDREN];
    bool excused[MAX_CHILDREN];
    int spawned;
};

static struct ending play_frame(struct task *task, const struct script *script,
                                const struct frame *parent);

static struct inquiry *inquiry_of(const struct frame *frame)
{
    return frame->task->inquiry;
}

/* Whether the job asks for nothing that keeps it off the daemon's shorter path. */
static bool is_bare(const struct frame *frame)
{
    const struct script *script = frame->script;
    phl_job_spec spec = script_spec(script, NULL, NULL);
    return script->kernel == KERNEL_PLAIN && spec.args_size <= BARE_ARGS_MAX && !spec.after_count &&
           !spec.executor && !spec.priority && !spec.timeout && !spec.flags &&
           !(frame->parent && spec.access_count);
}

static void tally_bare(const struct frame *frame, enum feature of_client)
{
    if (is_bare(frame))
        tally(inquiry_of(frame), of_client + (frame->parent != NULL));
}

static int64_t touch(struct frame *frame, struct hold *hold)
{
    return region_touch(hold_data(hold), right_of(hold->mode), &frame->hash);
}

static int resize(struct frame *frame, struct hold *hold, int size)
{
    int error = hold_resize(inquiry_of(frame), hold, size);
    if (!error && right_of(hold->mode) == PHL_OVERWRITE)
        touch(frame, hold);
    return error;
}

/* The kernel looks for a cancel before and after each action. In between, the two race. */
static bool comes_after_cancel(const struct frame *frame, int index)
{
    int unaware = frame->record->unaware;
    if (!cancel_struck(&frame->task->cancel) || index + 1 < unaware)
        return false;
    return index >= unaware || inquiry_choose(inquiry_of(frame), 2);
}

static int release(struct frame *frame, struct hold *hold, int index)
{
    if (hold->state == HOLD_RETIRED)
        return -EBADF;
    tally_bare(frame, HIT_BARE_RELEASED);
    bool marks = hold_writes(hold) && comes_after_cancel(frame, index);
    struct fault fault = marks ? frame->task->cancel.fault : (struct fault){0};
    /* The turn of an unclaimed write may lie behind the job's own read, which it must not delay. */
    bool unclaimed = hold->state == HOLD_UNCLAIMED;
    ranges_close(inquiry_of(frame), hold);
    hold_retire(inquiry_of(frame), hold, fault, unclaimed ? NONE : frame->task->now);
    return 0;
}

static int create(struct frame *frame)
{
    int buffer = frame->task->hold_count;
    frame->created[buffer] = (struct storage){0};
    task_enroll(frame->task, view_whole(&frame->created[buffer]), PHL_WRITE)->state = HOLD_GRANTED;
    return buffer;
}

static bool claim_is_early(const struct task *task, const struct hold *claimed)
{
    for (const struct hold *hold = task->holds; hold < claimed && hold_writes(claimed); hold++)
        if (hold->state != HOLD_RETIRED && views_share_queue(&hold->view, &claimed->view))
            return true;
    return false;
}

static struct fault claim(struct task *task, struct hold *hold)
{
    if (hold->state == HOLD_RETIRED)
        return error_at(task->actor, -EBADF);
    if (hold->state == HOLD_GRANTED || hold->state == HOLD_DENIED)
        return (struct fault){0};
    if (hold->state == HOLD_UNCLAIMED && claim_is_early(task, hold))
        return error_at(task->actor, -EDEADLK);
    tally(task->inquiry, hold->state == HOLD_LENT ? HIT_TAKEN_BACK : HIT_LAZY_CLAIMED);
    ranges_close(task->inquiry, hold);
    task->now = later(task->now, hold_turn(hold));
    return hold_judge(task->inquiry, hold, task->actor);
}

/* Timing decides what a poll finds, but it cannot find a turn that is still to come. */
static int64_t poll_buffer(struct frame *frame, const struct hold *hold, int index)
{
    if (hold->state == HOLD_RETIRED)
        return -EBADF;
    if (hold->state == HOLD_GRANTED || hold->state == HOLD_DENIED)
        return 1;
    bool is_early = hold->state == HOLD_UNCLAIMED && claim_is_early(frame->task, hold);
    bool has_turn = frame->record->seen[index] == 1 && !is_early &&
                    frame->record->times[index] >= hold_turn(hold);
    tally(inquiry_of(frame), has_turn ? HIT_POLLED_IN_TURN : HIT_POLLED_EARLY);
    return has_turn;
}

static int64_t peek(struct frame *frame, struct ending ending)
{
    int size = ending.fault.code ? ending.fault.code : ending.result_size;
    return result_digest(size, ending.result, &frame->hash);
}

static int64_t survey(struct frame *frame)
{
    uint64_t digest = 0;
    for (int i = 0; i < frame->task->after_count; i++) {
        if (!frame->parent) /* a sibling's fault is still its parent's to handle */
            look_at(inquiry_of(frame), frame->task->after[i]->fault);
        digest = hash_in(digest, (uint64_t)peek(frame, *frame->task->after[i]));
    }
    return (uint32_t)digest;
}

static void await_child(struct frame *frame, int child)
{
    frame->task->now = later(frame->task->now, frame->children[child].stopped_at);
}

static bool had_stopped(const struct frame *frame, int child, uint64_t stamp)
{
    const struct record *record =
        &inquiry_of(frame)->trace->records[frame->script->children[child]];
    return !record->starts || record->exit_stamp < stamp;
}

/* The kernel has recorded the stamp of its next step. */
static int64_t await_any(struct frame *frame, struct action action, int64_t stamp)
{
    int one = frame->children[action.target].stopped_at;
    int other = frame->children[action.amount].stopped_at;
    tally(inquiry_of(frame), HIT_AWAITED_ANY);
    require(inquiry_of(frame), frame->task->actor,
            had_stopped(frame, action.target, stamp) || had_stopped(frame, action.amount, stamp),
            "it went on before either child had stopped");
    frame->task->now = later(frame->task->now, one < other ? one : other);
    return stamp;
}

static void join(struct frame *frame)
{
    for (int i = 0; i < frame->spawned; i++)
        await_child(frame, i);
}

static void excuse(struct frame *frame, int child, enum feature how)
{
    if (!frame->excused[child] && fault_state(frame->children[child].fault) == PHL_ERROR)
        tally(inquiry_of(frame), how);
    frame->excused[child] = true;
}

static bool has_dropped(const struct frame *frame, int child)
{
    for (int i = 0; i < frame->record->begun; i++) {
        struct action action = frame->script->actions[i];
        if ((action.verb == DO_DROP || action.verb == DO_FREE) && action.target == child)
            return true;
    }
    return false;
}

static bool may_lend(const struct hold *hold, uint32_t right)
{
    if (right_of(hold->mode) == PHL_OVERWRITE)
        return right == PHL_OVERWRITE || hold->overwritten;
    return hold_writes(hold) || right == PHL_READ;
}

static void enroll_child(struct frame *frame, struct task *child, struct use use,
                         struct queue *of_range)
{
    struct hold *hold = &frame->task->holds[use.target];
    bool held = hold->state == HOLD_GRANTED || hold->state == HOLD_LENT;
    bool permitted = may_lend(hold, right_of(use.mode));
    if (!held || !permitted) {
        task_enroll_nothing(child, held ? -EPERM : -EBADF, use.mode);
        return;
    }
    if (use.is_range && range_error(hold, use)) {
        task_enroll_nothing(child, range_error(hold, use), use.mode);
        return;
    }
    if (use.part != NONE)
        tally(inquiry_of(frame), HIT_CHILD_PART);
    struct view view = use.part == NONE ? hold->view : view_part(hold->view.storage, use.part);
    task_enroll(child, use.is_range ? view_range(hold, use, of_range) : view, use.mode);
}

/* Returns a bit for each use that was lent as a range. */
static unsigned lend_buffers(struct frame *frame, const struct task *child,
                             const struct script *script)
{
    unsigned ranges = 0;
    for (int i = 0; i < script->use_count; i++) {
        if (child->holds[i].state == HOLD_RETIRED)
            continue;
        struct use use = script->uses[i];
        struct hold *hold = &frame->task->holds[use.target];
        hold_lend(inquiry_of(frame), hold);
        tally_bare(frame, HIT_BARE_LENT);
        hold->overwritten |= right_of(use.mode) == PHL_OVERWRITE;
        ranges |= (unsigned)use.is_range << i;
        if (use.is_range)
            ranges_lend(inquiry_of(frame), hold, &frame->ranges[use.target], use,
                        child->holds[i].view.queue);
        else
            ranges_close(inquiry_of(frame), hold);
    }
    return ranges;
}

/* Looks ahead for the parent's own cancel of a child, and checks it against the child's gate. */
static struct cancel cancel_by_parent(const struct frame *frame, int index,
                                      const struct script *child)
{
    bool closed = child->gated && !cancel_struck(&frame->task->cancel);
    for (int i = 0; i < frame->record->begun; i++) {
        struct action action = frame->script->actions[i];
        closed &= action.verb != DO_OPEN;
        if (action.verb != DO_CANCEL || action.target != index)
            continue;
        int verdict = (int)frame->record->seen[i];
        bool started = inquiry_of(frame)->trace->records[child->number].starts;
        require(inquiry_of(frame), child->number,
                verdict >= PHL_BEFORE_START && verdict <= PHL_AFTER_END && !(closed && started),
                "its parent's cancel returned %d", verdict);
        if (verdict != PHL_AFTER_END)
            tally(inquiry_of(frame), HIT_CHILD_CANCELED);
        return (struct cancel){
            verdict, NONE,
            cancel_by_actor(inquiry_of(frame)->program, frame->task->actor, child->number)};
    }
    return (struct cancel){0};
}

/* Looks ahead for a client's cancel of a child that has started. Only one cancel can strike. */
static void cancel_from_outside(struct task *child)
{
    const struct program *program = child->inquiry->program;
    for (int time = 0; time < program->op_count; time++) {
        int verdict = child->inquiry->trace->replies[time].status;
        if (program->ops[time].kind != OP_CANCEL_CHILD ||
            program->ops[time].script != child->actor || verdict == 0 || verdict == PHL_AFTER_END)
            continue;
        require(child->inquiry, child->actor,
                verdict == PHL_AFTER_START && !cancel_struck(&child->cancel),
                "a client's cancel returned %d", verdict);
        child->cancel =
            (struct cancel){verdict, time, cancel_by_client(program, time, child->actor)};
    }
}

// NOLINTBEGIN(misc-no-recursion): the generator bounds the depth of children

static void spawn(struct frame *frame, int index)
{
    struct inquiry *inquiry = inquiry_of(frame);
    const struct script *script = &inquiry->program->scripts[frame->script->children[index]];
    struct task child = {.inquiry = inquiry, .actor = script->number, .now = frame->task->now};
    struct queue of_ranges[MAX_USES];
    for (int i = 0; i < script->use_count; i++)
        enroll_child(frame, &child, script->uses[i], &of_ranges[i]);
    unsigned ranges = lend_buffers(frame, &child, script);
    for (int i = 0; i < script->after_count; i++)
        child.after[child.after_count++] = &frame->children[script->after[i]];
    child.cancel = cancel_by_parent(frame, index, script);
    cancel_from_outside(&child);

    struct ending ending = play_frame(&child, script, frame);
    frame->children[frame->spawned++] = ending;
    for (int i = 0; i < script->use_count; i++)
        if (ranges >> i & 1)
            ranges_return(&frame->task->holds[script->uses[i].target], script->uses[i],
                          &of_ranges[i]);
    if (script->watched && frame->script->kernel != KERNEL_PLAIN && !has_dropped(frame, index)) {
        struct child_record seen = frame->record->children[index];
        expect(inquiry, child.actor, "the code that its parent saw", ending.fault.code, seen.code);
        expect(inquiry, child.actor, "the state that its parent saw", fault_state(ending.fault),
               seen.state);
    }
}

/* Does an action, and returns what the kernel should have recorded for it. */
static int64_t act(struct frame *frame, int index)
{
    struct action action = frame->script->actions[index];
    struct task *task = frame->task;
    struct hold *hold = &task->holds[action.target];
    switch (action.verb) {
    case DO_TOUCH:
        return touch(frame, hold);
    case DO_RESIZE:
        return resize(frame, hold, action.amount);
    case DO_RELEASE:
        return release(frame, hold, index);
    case DO_TAKE:
        return hold_take(task->inquiry, hold, &task->holds[action.amount]);
    case DO_CREATE:
        return create(frame);
    case DO_PEEK:
        excuse(frame, action.target, HIT_PEEK_EXCUSED);
        return peek(frame, frame->children[action.target]);
    case DO_DROP:
        excuse(frame, action.target, HIT_DROP_EXCUSED);
        return 0;
    case DO_SURVEY:
        return survey(frame);
    case DO_CANCEL:
        return frame->record->seen[index]; /* checked at the spawn */
    case DO_CLAIM:
        frame->fault = claim(task, hold);
        return 0;
    case DO_POLL:
        return poll_buffer(frame, hold, index);
    case DO_AWAIT_ANY:
        return await_any(frame, action, frame->record->seen[index]);
    case DO_SPAWN:
        spawn(frame, action.target);
        return 0;
    case DO_AWAIT:
        frame->awaited[action.target] = true;
        await_child(frame, action.target);
        return 0;
    case DO_JOIN:
        tally_bare(frame, HIT_BARE_JOINED);
        join(frame);
        return 0;
    case DO_HANG:
        require(task->inquiry, task->actor, cancel_struck(&task->cancel),
                "its wait ended without a cancel");
        task->now = later(task->now, task->cancel.time);
        return 0;
    default:
        return 0;
    }
}

/* A kernel that saw a cancel got no further than its record says. Its last wait may have ended. */
static int actions_to_play(const struct frame *frame)
{
    const struct record *record = frame->record;
    if (!record->gave_up)
        return frame->script->action_count;
    require(inquiry_of(frame), frame->task->actor, cancel_struck(&frame->task->cancel),
            "it saw a cancel that nobody made");
    tally(inquiry_of(frame), HIT_KERNEL_GAVE_UP);
    if (record->begun == 0)
        return 0;
    enum verb last = frame->script->actions[record->begun - 1].verb;
    return record->begun - verb_waits(last);
}

static void play_actions(struct frame *frame)
{
    struct inquiry *inquiry = inquiry_of(frame);
    const struct record *record = frame->record;
    int actor = frame->task->actor;
    int count = actions_to_play(frame);
    int played = 0;
    while (played < count && !frame->fault.code && !inquiry->refuted) {
        int i = played++;
        if (!require(inquiry, actor, i < record->begun, "it never came to action %d", i))
            return;
        require(inquiry, actor, record->times[i] >= frame->task->now,
                "action %d came at time %d, before its turn at %d", i, record->times[i],
                frame->task->now);
        char what[32];
        int64_t seen = act(frame, i);
        if (seen != record->seen[i])
            snprintf(what, sizeof what, "what action %d saw", i);
        expect(inquiry, actor, seen != record->seen[i] ? what : "", seen, record->seen[i]);
    }
    require(inquiry, actor, !frame->fault.code || (played == record->begun && !record->gave_up),
            "action %d should have ended it", played - 1);
}

/* An error counts most, then a cancel that no job of this tree asked for. */
static int weight_in_tree(const struct frame *frame, struct fault fault)
{
    if (fault_state(fault) == PHL_CANCELED)
        return fault.tree != frame->script->root + 1;
    return fault.code ? 2 : 0;
}

static struct fault kernels_own_fault(const struct frame *frame)
{
    const struct script *script = frame->script;
    if (frame->fault.code || script->ending == PHL_DONE)
        return frame->fault;
    if (script->ending == PHL_ERROR)
        return scripted_error_at(script->number, script->code);
    return cancel_by_actor(inquiry_of(frame)->program, script->number, script->number);
}

static struct fault conclude(struct frame *frame)
{
    struct inquiry *inquiry = inquiry_of(frame);
    if (frame->record->gave_up)
        return frame->fault;
    struct fault own = kernels_own_fault(frame);
    struct fault worst = own;
    int decider = NONE;
    for (int i = 0; i < frame->spawned; i++) {
        struct fault fault = frame->children[i].fault;
        if (!frame->excused[i] && weight_in_tree(frame, fault) > weight_in_tree(frame, worst)) {
            worst = fault;
            decider = i;
        }
    }
    if (decider == NONE || cancel_struck(&frame->task->cancel))
        return worst;
    if (worst.code == -ECANCELED)
        tally(inquiry, HIT_CHILD_CANCELED_PARENT);
    else if (own.code)
        tally(inquiry, HIT_CHILD_OVERRULED_PARENT);
    else
        tally(inquiry,
              frame->awaited[decider] ? HIT_AWAITED_FAILED_PARENT : HIT_CHILD_FAILED_PARENT);
    return worst;
}

/* The script of the job that must have stopped once this dependency lets a job start, or NONE. */
static int job_behind(const struct frame *frame, int dependency)
{
    if (frame->parent)
        return frame->parent->script->children[dependency];
    const struct op *ops = inquiry_of(frame)->program->ops;
    const struct op *op = &ops[dependency];
    if (op->kind == OP_STOPPED && !frame->script->run_anyway)
        op = &ops[op->members[0]];
    return op->kind == OP_SUBMIT ? op->script : NONE;
}

/* A canceled job stops without a further call of the client, so the times cannot show this. */
static void check_dependencies_stopped(const struct frame *frame)
{
    struct inquiry *inquiry = inquiry_of(frame);
    for (int i = 0; i < frame->script->after_count; i++) {
        int job = job_behind(frame, frame->script->after[i]);
        const struct record *earlier = job == NONE ? NULL : &inquiry->trace->records[job];
        if (earlier && earlier->starts)
            require(inquiry, frame->task->actor, earlier->exit_stamp < frame->record->start_stamp,
                    "it started before job %d had stopped", job);
    }
}

static void check_start(const struct frame *frame)
{
    struct inquiry *inquiry = inquiry_of(frame);
    const struct record *record = frame->record;
    int actor = frame->task->actor;
    expect(inquiry, actor, "the number of cleanups", frame->script->kernel != KERNEL_PLAIN,
           record->cleanups);
    require(inquiry, actor, !record->garbled, "its arguments changed on the way");
    require(inquiry, actor, record->id == inquiry->ids[actor], "it has two ids");
    require(inquiry, actor, record->start_time >= frame->task->now,
            "it started at time %d, before its turn at %d", record->start_time, frame->task->now);
    check_dependencies_stopped(frame);
}

static struct ending run_kernel(struct frame *frame)
{
    struct task *task = frame->task;
    struct ranges ranges[MAX_BUFFERS];
    frame->ranges = ranges;
    check_start(frame);
    play_actions(frame);
    struct fault fault = conclude(frame);
    join(frame);
    if (frame->record->gave_up)
        task->now = later(task->now, task->cancel.time);
    for (int i = 0; i < task->hold_count; i++)
        ranges_close(task->inquiry, &task->holds[i]);
    frame->ranges = NULL;
    struct ending ending = task_end(task, fault, true);
    if (fault_state(ending.fault) != PHL_CANCELED)
        tally_bare(frame, ending.fault.code ? HIT_BARE_FAILED : HIT_BARE_DONE);
    ending.result_size = frame->script->result_size;
    bytes_invent(ending.result, ending.result_size, frame->hash);
    return ending;
}

static void check_declaration(struct task *task, const struct script *script)
{
    if (script->flaw != FLAW_NONE)
        task_refuse(task, script->flaw == FLAW_EXECUTOR ? -ENOENT : -EINVAL);
    if (script->kernel != KERNEL_STRICT)
        return;
    if (script->use_count != 1 || right_of(script->uses[0].mode) != PHL_WRITE)
        task_refuse(task, -EINVAL);
    const struct storage *storage = script->use_count ? task->holds[0].view.storage : NULL;
    if (storage && storage->type != TYPE_STRICT)
        task_refuse(task, -EPROTOTYPE);
}

/* A timeout races with every job that has started. */
static void time_out(struct frame *frame)
{
    struct task *task = frame->task;
    if (!frame->script->timeout || !frame->record->starts || cancel_struck(&task->cancel) ||
        inquiry_choose(task->inquiry, 2) == 0)
        return;
    task->cancel = (struct cancel){PHL_AFTER_START, NONE, error_at(task->actor, -ETIMEDOUT)};
    tally(task->inquiry, HIT_TIMED_OUT);
}

/* The cancel of a parent races with each of its children, unless the record shows who won. */
static void inherit_cancel(struct frame *frame, struct fault natural)
{
    struct task *task = frame->task;
    if (!frame->parent || !cancel_struck(&frame->parent->task->cancel) ||
        cancel_struck(&task->cancel))
        return;
    struct cancel cancel = frame->parent->task->cancel;
    cancel.fault.may_be_many |= cancel.fault.code != -ECANCELED;
    cancel.fault.code = -ECANCELED;
    bool started = frame->record->starts;
    bool certain =
        started ? frame->record->gave_up : !natural.code || same_fault(natural, cancel.fault);
    if (!certain && inquiry_choose(task->inquiry, 2) == 0)
        return;
    cancel.verdict = started ? PHL_AFTER_START : PHL_BEFORE_START;
    task->cancel = cancel;
    tally(task->inquiry, HIT_CANCEL_INHERITED);
}

static struct ending play_frame(struct task *task, const struct script *script,
                                const struct frame *parent)
{
    struct frame frame = {.task = task,
                          .script = script,
                          .record = &task->inquiry->trace->records[script->number],
                          .parent = parent,
                          .hash = (uint64_t)script->number};
    int submitted = task->now;
    task->run_anyway = script->run_anyway;
    check_declaration(task, script);
    struct fault fault = task_admit(task);
    time_out(&frame);
    inherit_cancel(&frame, fault);
    if (cancel_struck(&task->cancel))
        tally_bare(&frame, HIT_BARE_CANCELED);
    bool starts = !fault.code && task->cancel.verdict != PHL_BEFORE_START;
    if (!expect(task->inquiry, task->actor, "the number of starts", starts, frame.record->starts) ||
        !starts)
        return task_end(task, fault, false);
    if (task->now > submitted)
        tally(task->inquiry, HIT_HELD_BACK);
    return run_kernel(&frame);
}

// NOLINTEND(misc-no-recursion)

struct ending play_job(struct task *task, const struct script *script)
{
    return play_frame(task, script, NULL);
}
