/* A script tells the fixture's kernel what to do, and a record holds what it saw on the way. */
#pragma once

#include <phalanstery/job.h>

#include <stdatomic.h>
#include <stdbool.h>

enum {
    NONE = -1,
    MAX_BYTES = 64, /* in a value */
    MAX_PARTS = 6,
    MAX_USES = 4,
    MAX_BUFFERS = 6, /* uses and created values */
    MAX_AFTER = 3,
    MAX_ACTIONS = 24,
    MAX_CHILDREN = 4,
    MAX_SCRIPTS = 128,
};

enum verb {
    DO_TOUCH,   /* read buffer `target`, and change it as far as the right allows */
    DO_RESIZE,  /* buffer `target` to `amount` bytes; an overwrite then fills it */
    DO_RELEASE, /* buffer `target` */
    DO_TAKE,    /* from buffer `target` into buffer `amount` */
    DO_CREATE,
    DO_CLAIM,     /* wait for buffer `target` */
    DO_POLL,      /* buffer `target` */
    DO_SPAWN,     /* child `target` */
    DO_AWAIT,     /* child `target` */
    DO_AWAIT_ANY, /* of the children `target` and `amount` */
    DO_PEEK,      /* at child `target`, which has stopped */
    DO_CANCEL,    /* child `target` */
    DO_DROP,      /* the handle of child `target`, which no later action names */
    DO_FREE,      /* likewise, without excusing it */
    DO_JOIN,
    DO_OPEN,   /* complete the promise that gated children start after */
    DO_SURVEY, /* peek at the outcomes in the `after` list */
    DO_YIELD,
    DO_DAWDLE, /* spend `amount` microseconds, then offer the core to other threads */
    DO_HANG,   /* wait until canceled */
};

struct action {
    enum verb verb;
    int target;
    int amount;
};

struct use {
    int target; /* a value of the program, or for a child one of its parent's buffers */
    int part;   /* of that buffer, or NONE */
    uint32_t mode;
    bool is_range; /* of that buffer's bytes */
    int offset, size;
};

/* Reasons to refuse a job that lie outside its accesses. */
enum flaw {
    FLAW_NONE,
    FLAW_PRIORITY,
    FLAW_FLAG,
    FLAW_EXECUTOR,
};

enum kernel {
    KERNEL_HOOKED,
    KERNEL_STRICT, /* declares one write of STRICT_TYPE too */
    KERNEL_PLAIN,  /* has no cleanup hook, so its script may make no promise */
    KERNEL_COUNT,
};

struct script {
    int number;
    int root;      /* the number of the client's job that it descends from, or its own */
    int args_size; /* how much of this the job gets as its arguments */
    enum kernel kernel;
    struct use uses[MAX_USES];
    int use_count;
    int after[MAX_AFTER]; /* outcomes of the program, or for a child its earlier siblings */
    int after_count;
    struct action actions[MAX_ACTIONS];
    int action_count;
    int children[MAX_CHILDREN]; /* the numbers of their scripts */
    int child_count;

    int ending; /* PHL_DONE, PHL_ERROR or PHL_CANCELED */
    int code;
    int result_size;

    int priority;
    enum flaw flaw;
    int timeout; /* in nanoseconds, or 0 */
    bool run_anyway;
    bool detached;
    bool gated;    /* a child that also starts after its parent's promise */
    bool watched;  /* a child whose outcome its parent takes */
    bool stubborn; /* goes on after a cancel as far as it can, also past a DO_HANG */
};

#define STRICT_TYPE "apple"
#define FAILURE_FORMAT "actor %d fails on purpose"

struct child_record {
    int state;
    int code;
};

struct record {
    /* These two also order the uses of one record by successive programs. */
    atomic_int starts;
    atomic_int exits; /* from a step or from the cleanup hook */
    int cleanups;
    phl_id id;
    int start_time;
    uint64_t start_stamp;
    uint64_t exit_stamp;
    int begun;    /* actions */
    int unaware;  /* how many it had begun when it last found the job not canceled, plus one */
    bool gave_up; /* it saw a cancel, and began no further action */
    bool garbled; /* its arguments were not its script */
    int64_t seen[MAX_ACTIONS];
    int times[MAX_ACTIONS];
    struct child_record children[MAX_CHILDREN]; /* the watched ones, as the cleanup hook saw them */
};

/* Memory that the runner shares with the plugin. This variable holds its path. */
#define BOARD_VARIABLE "PHL_ORACLE_BOARD"

struct board {
    atomic_int time;         /* the index of the operation that the client began last */
    _Atomic uint64_t stamps; /* order the starts and exits within one operation */
    struct script scripts[MAX_SCRIPTS];
    struct record records[MAX_SCRIPTS];
};

#define PLUGIN_PREFIX "oracle."

static inline const char *kernel_name(enum kernel kernel)
{
    static const char *const names[KERNEL_COUNT] = {PLUGIN_PREFIX "hooked", PLUGIN_PREFIX "strict",
                                                    PLUGIN_PREFIX "plain"};
    return names[kernel];
}

static inline uint32_t right_of(uint32_t mode)
{
    return mode & PHL_RIGHT_MASK;
}

static inline bool verb_waits(enum verb verb)
{
    return verb == DO_CLAIM || verb == DO_AWAIT || verb == DO_AWAIT_ANY || verb == DO_JOIN ||
           verb == DO_HANG;
}

/* The script as a job, all but its kernel. A gated one has its gate at the end of `after`. */
static inline phl_job_spec script_spec(const struct script *script, const phl_access *accesses,
                                       const phl_outcome *after)
{
    return (phl_job_spec){
        .size = sizeof(phl_job_spec),
        .args = script,
        .args_size = (size_t)script->args_size,
        .accesses = accesses,
        .access_count = (size_t)script->use_count,
        .after = after,
        .after_count = (size_t)script->after_count + script->gated,
        .executor = script->flaw == FLAW_EXECUTOR ? "nowhere" : NULL,
        .priority = script->flaw == FLAW_PRIORITY ? PHL_PRIORITY_HIGH + 1 : script->priority,
        .timeout = script->timeout,
        .flags = (script->run_anyway ? PHL_RUN_ANYWAY : 0) | (script->detached ? PHL_DETACHED : 0) |
                 (script->flaw == FLAW_FLAG ? UINT32_C(1) << 20 : 0),
    };
}
