#include "tests/oracle/task.h"

#include <errno.h>

void task_refuse(struct task *task, int code)
{
    for (int i = 0; i < task->cause_count; i++)
        if (task->causes[i] == code)
            return;
    task->causes[task->cause_count++] = code;
}

static bool mode_is_known(uint32_t mode)
{
    uint32_t modifiers = mode & (PHL_MAYBE | PHL_OR_CANCEL | PHL_RECOVER);
    return (modifiers & (modifiers - 1)) == 0;
}

/* Whether two of these share a queue, other than reads. */
static bool holds_conflict(const struct hold *a, const struct hold *b)
{
    return a->state != HOLD_RETIRED && b->state != HOLD_RETIRED &&
           views_share_queue(&a->view, &b->view) && (hold_writes(a) || hold_writes(b));
}

/* On one queue, a write may only be lazy and follow a single read. */
static bool would_wait_for_itself(const struct task *task, const struct hold *last)
{
    for (const struct hold *hold = task->holds; hold < last; hold++) {
        if (!holds_conflict(hold, last))
            continue;
        if (hold_writes(hold) || !(last->mode & PHL_LAZY) || hold->view.queue != last->view.queue)
            return true;
        for (const struct hold *other = task->holds; other < hold; other++)
            if (holds_conflict(other, last) && views_share_queue(&other->view, &hold->view))
                return true;
    }
    return false;
}

void task_enroll_nothing(struct task *task, int code, uint32_t mode)
{
    task->holds[task->hold_count++] = (struct hold){.state = HOLD_RETIRED};
    task_refuse(task, code);
    if (!mode_is_known(mode))
        task_refuse(task, -EINVAL);
}

struct hold *task_enroll(struct task *task, struct view view, uint32_t mode)
{
    struct hold *hold = &task->holds[task->hold_count++];
    *hold = (struct hold){.view = view, .mode = mode, .state = HOLD_UNCLAIMED};
    bool stale = view_is_stale(&view);
    bool forbidden = view.read_only && hold_writes(hold);
    if (stale)
        task_refuse(task, -ESTALE);
    if (forbidden)
        task_refuse(task, -EPERM);
    if (!mode_is_known(mode))
        task_refuse(task, -EINVAL);
    if (stale || forbidden || !mode_is_known(mode))
        hold->state = HOLD_RETIRED;
    if (would_wait_for_itself(task, hold))
        task_refuse(task, -EDEADLK);
    return hold;
}

struct ending ending_of_all(struct inquiry *inquiry, const struct ending *const *members, int count,
                            int time)
{
    struct ending failures[MAX_AFTER];
    int failure_count = 0;
    int all_final = time;
    for (int i = 0; i < count; i++) {
        struct fault fault = members[i]->fault;
        int at = later(time, members[i]->final_at);
        all_final = later(all_final, at);
        int twin = 0;
        while (twin < failure_count && !same_fault(failures[twin].fault, fault))
            twin++;
        if (fault.code && (twin == failure_count || at < failures[twin].final_at)) {
            failures[twin] = (struct ending){.fault = fault, .final_at = at, .stopped_at = at};
            failure_count += twin == failure_count;
        }
    }
    if (failure_count)
        return failures[inquiry_choose(inquiry, failure_count)];
    return (struct ending){.final_at = all_final, .stopped_at = all_final};
}

int stopping_time(const struct ending *const *members, int count, int time)
{
    for (int i = 0; i < count; i++)
        time = later(time, members[i]->stopped_at);
    return time;
}

static struct fault await_dependencies(struct task *task)
{
    if (task->run_anyway) {
        task->now = stopping_time(task->after, task->after_count, task->now);
        return (struct fault){0};
    }
    struct ending all = ending_of_all(task->inquiry, task->after, task->after_count, task->now);
    task->now = all.final_at;
    return all.fault;
}

static struct fault await_buffers(struct task *task)
{
    struct fault worst = {0};
    for (int i = 0; i < task->hold_count; i++) {
        struct hold *hold = &task->holds[i];
        if (hold->mode & PHL_LAZY)
            continue;
        task->now = later(task->now, hold_turn(hold));
        struct fault fault = hold_judge(task->inquiry, hold, task->actor);
        if (!worst.code || (fault_state(worst) == PHL_CANCELED && fault_state(fault) == PHL_ERROR))
            worst = fault;
    }
    return worst;
}

struct fault task_admit(struct task *task)
{
    if (task->cancel.verdict == PHL_BEFORE_START) {
        tally(task->inquiry, HIT_CANCEL_BEFORE);
        return task->cancel.fault;
    }
    if (task->cause_count) {
        int code = task->causes[inquiry_choose(task->inquiry, task->cause_count)];
        tally(task->inquiry, HIT_REFUSED);
        return error_at(task->actor, code);
    }
    struct fault fault = await_dependencies(task);
    if (!fault.code)
        fault = await_buffers(task);
    if (task->cancel.verdict == PHL_AFTER_START) {
        bool in_time = task->cancel.time == NONE || task->now < task->cancel.time;
        require(task->inquiry, task->actor, !fault.code && in_time,
                "a cancel found it started, and it cannot have been");
        tally(task->inquiry, HIT_CANCEL_DURING);
    }
    return fault;
}

struct ending task_end(struct task *task, struct fault fault, bool started)
{
    struct ending ending = {.fault = fault, .final_at = task->now, .stopped_at = task->now};
    if (cancel_struck(&task->cancel)) {
        ending.fault = task->cancel.fault;
        ending.final_at = later(0, task->cancel.time);
        ending.stopped_at = later(ending.final_at, started ? task->now : 0);
    }
    for (int i = 0; i < task->hold_count; i++)
        hold_retire(task->inquiry, &task->holds[i], ending.fault, ending.stopped_at);
    return ending;
}
