/* The form of a program: the calls of one client, in order, and the scripts of its jobs. */
#pragma once

#include "tests/oracle/script.h"

#include <phalanstery/client.h>

enum {
    MAX_OPS = 160,
    MAX_VALUES = 48,
    NAME_COUNT = 2,
};

/* An outcome or a buffer goes by the index of the operation that made it. */
enum op_kind {
    OP_VALUE,    /* makes `value` of `size` bytes or NONE, with `type` and `name` */
    OP_FREE,     /* `value` */
    OP_SUBMIT,   /* `script` */
    OP_EXTERNAL, /* ends with an OP_COMPLETE, an OP_CANCEL or an OP_DROP */
    OP_COMPLETE, /* the external `subject`: fails it with `code`, or gives `size` result bytes */
    OP_ALL,      /* of `members` */
    OP_ANY,
    OP_STOPPED,
    OP_CANCEL,       /* `subject`; if `once_started`, when its kernel has started or it has ended */
    OP_CANCEL_CHILD, /* `script`, a descendant of the job `subject`, if it starts soon */
    OP_DROP,         /* frees the handle of `subject` */
    OP_WAIT,         /* for `subject` */
    OP_POLL,
    OP_FLUSH,
    OP_FINISH,
    OP_ACQUIRE, /* `value` with `mode` */
    OP_RELEASE, /* the buffer `subject`, after its `usage`; fails it with `code` unless that is 0 */
    OP_GET,     /* `size` bytes of `value` */
    OP_SET,
    OP_INSPECT, /* reads `value`, and again with PHL_RECOVER if that is denied */
    OP_COPY,    /* makes `value` from `source` */
    OP_ASSIGN,  /* `source` to `value` */
    OP_ALIAS,   /* makes `value` from ranges[0] of `source`, with the right `mode` */
    OP_SPLIT,   /* `source` into `count` ranges, which are `value` and those after it */
    OP_TILE,    /* the same, by `tiling` */
    OP_MERGE,   /* `value` */
    OP_PUBLISH, /* `value` as `name` */
    OP_UNLINK,  /* `name` */
    OP_OPEN,    /* makes `value` from `name`, if that is bound; comes after OP_FINISH */
    OP_KINDS,
};

enum usage {
    USAGE_ABANDON, /* at once, granted or not */
    USAGE_WAIT,    /* for the grant, without mapping */
    USAGE_MAP,     /* and touch */
    USAGE_RESIZE,  /* to `size` bytes, and touch */
};

enum type {
    TYPE_NONE,
    TYPE_STRICT,
    TYPE_OTHER,
};

static inline bool types_clash(enum type a, enum type b)
{
    return a != TYPE_NONE && b != TYPE_NONE && a != b;
}

struct tiling {
    int rows;
    int row_size;
    int tile_rows;
    int tile_row_size;
};

struct op {
    enum op_kind kind;
    bool has_outcome; /* the client takes a handle */
    bool once_started;
    bool
        by_other_session; /* another session makes this cancel, wait or poll, by the outcome's id */
    int value;
    int source;
    int script;
    int subject;
    int size;
    int code;
    int name;
    int count;
    uint32_t mode;
    enum type type;
    enum usage usage;
    int members[MAX_AFTER];
    phl_range ranges[MAX_PARTS];
    struct tiling tiling;
};

struct program {
    uint32_t seed;
    int op_count;
    int script_count;
    struct op ops[MAX_OPS];
    struct script scripts[MAX_SCRIPTS];
};

/*
 * An actor is what an error can begin in: a script, by its number, or an operation, or MAX_OPS
 * further on the first of the two jobs that an assignment within one queue takes.
 */
enum {
    MAX_ACTORS = MAX_SCRIPTS + 2 * MAX_OPS
};

static inline int actor_of_op(const struct program *program, int index)
{
    const struct op *op = &program->ops[index];
    return op->kind == OP_SUBMIT ? op->script : MAX_SCRIPTS + index;
}

/* Whether the operation adds a job to its connection. */
static inline bool op_is_job(const struct op *op)
{
    return op->kind == OP_SUBMIT || op->kind == OP_COPY || op->kind == OP_ASSIGN ||
           op->kind == OP_SPLIT || op->kind == OP_TILE || op->kind == OP_MERGE ||
           op->kind == OP_PUBLISH;
}
