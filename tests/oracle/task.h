/* The life that jobs, built-in jobs and clients' buffers have in common, in the interpreter. */
#pragma once

#include "tests/oracle/epochs.h"

enum {
    MAX_CAUSES = 8
};

/* A cancel that reached an outcome. The verdict is what the call returned, or 0 without one. */
struct cancel {
    int verdict;
    int time; /* the operation that made it, or NONE if a kernel or an ancestor did */
    struct fault fault;
};

struct task {
    struct inquiry *inquiry;
    int actor;
    int now; /* the earliest time at which it can have come this far */
    struct hold holds[MAX_BUFFERS];
    int hold_count;
    const struct ending *after[MAX_AFTER];
    int after_count;
    bool run_anyway;
    int causes[MAX_CAUSES]; /* for refusing it */
    int cause_count;
    struct cancel cancel;
};

static inline bool cancel_struck(const struct cancel *cancel)
{
    return cancel->verdict == PHL_BEFORE_START || cancel->verdict == PHL_AFTER_START;
}

void task_refuse(struct task *task, int code);

/* Adds an access, and refuses the task if that is a reason to. */
struct hold *task_enroll(struct task *task, struct view view, uint32_t mode);

/* Adds an access that is itself the cause of a refusal. */
void task_enroll_nothing(struct task *task, int code, uint32_t mode);

/* Waits for the dependencies and the buffers. Returns the fault that prevents the start, if any. */
struct fault task_admit(struct task *task);

/* Retires the accesses. A cancel that struck takes the place of `fault`. */
struct ending task_end(struct task *task, struct fault fault, bool started);

/* Ends as the composite "all" of these members does, when it is made at `time`. */
struct ending ending_of_all(struct inquiry *inquiry, const struct ending *const *members, int count,
                            int time);

/* The earliest time at which all these have stopped. */
int stopping_time(const struct ending *const *members, int count, int time);
