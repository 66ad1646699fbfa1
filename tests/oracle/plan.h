/*
 * What the generator knows of the program so far.
 *
 * A gate is something that only a later call of the client can end: an external, a buffer, or a job
 * that hangs until it is canceled. Each queue and outcome carries the set of gates that it may be
 * waiting for, and the client blocks only on what has no closed one. So no program deadlocks.
 */
#pragma once

#include "tests/oracle/generate-script.h"

enum {
    MAX_GATES = 12,
    MAX_HANDLES = 18, /* before the names are opened */
};

typedef uint32_t gate_set;

struct family {
    gate_set writers[MAX_PARTS];
    gate_set readers[MAX_PARTS];
    int size; /* a guess */
    enum type type;
    int part_count;
    bool ever_named;
};

enum handle_kind {
    HANDLE_WHOLE,
    HANDLE_ALIAS,
    HANDLE_RANGE,
    HANDLE_TILE,
};

struct handle {
    enum handle_kind kind;
    int family;
    int part; /* or NONE */
    int size; /* unless it is a whole */
    bool read_only;
    bool stale;
    bool freed;
};

struct plan {
    struct dice dice;
    struct program *program;
    struct family families[MAX_OPS];
    int family_count;
    struct handle handles[MAX_VALUES];
    int handle_count;
    bool name_used[NAME_COUNT];
    gate_set waits_for[MAX_OPS]; /* the outcome or the buffer of that operation */
    bool usable[MAX_OPS];        /* the client has a handle on that outcome */
    int gates[MAX_GATES];        /* the operations that made them */
    int gate_count;
    gate_set closed;
};

struct op *plan_add(struct plan *plan, enum op_kind kind);
int plan_index(const struct plan *plan, const struct op *op);

/* Says whether the client takes the outcome of `op`, and what that may wait for. */
void plan_outcome(struct plan *plan, struct op *op, bool taken, gate_set waits_for);

/* The gates that an access would wait for, and the record that one waits for these. */
gate_set plan_ahead(const struct plan *plan, int value, uint32_t mode);
void plan_enroll(struct plan *plan, int value, uint32_t mode, gate_set gates);

/* A handle that is neither freed nor stale and that `fits` accepts, or NONE. `fits` may be NULL. */
int plan_pick_value(struct plan *plan, bool (*fits)(const struct plan *, const struct handle *));
int plan_guess_size(struct plan *plan, int value);

/* Each of these adds its operation, if the program allows one at this point. */
void generate_value(struct plan *plan);
void generate_free(struct plan *plan);
void generate_get(struct plan *plan);
void generate_set(struct plan *plan);
void generate_copy(struct plan *plan);
void generate_assign(struct plan *plan);
void generate_alias(struct plan *plan);
void generate_split(struct plan *plan);
void generate_tile(struct plan *plan);
void generate_merge(struct plan *plan);
void generate_publish(struct plan *plan);
void generate_unlink(struct plan *plan);
