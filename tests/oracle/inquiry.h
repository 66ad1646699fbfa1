/*
 * One attempt to explain a trace. Wherever the model lets timing decide, the interpreter asks the
 * inquiry to choose among the permitted alternatives. A trace is right if some sequence of choices
 * explains all of it, and inquiry_retry() walks through those sequences depth first.
 */
#pragma once

#include "tests/oracle/coverage.h"
#include "tests/oracle/trace.h"

enum {
    MAX_CHOICES = 1024,
    DIFFERENCE_SIZE = 512,
};

/* An error or a cancel. With code 0 it is neither. */
struct fault {
    int code;
    int origin;    /* an actor */
    bool scripted; /* the program chose the message */
    int maker;     /* the origin, or the actor whose or-cancel access took up another's cancel */

    /* Of a cancel. */
    bool asked;       /* for by the client's session, or by one of its jobs */
    int tree;         /* the root of the job that asked for it, plus one; or 0 */
    bool may_be_many; /* the children of a job that timed out need not share one cancel */
};

static inline struct fault error_at(int actor, int code)
{
    return (struct fault){.code = code, .origin = actor, .maker = actor};
}

static inline struct fault scripted_error_at(int actor, int code)
{
    return (struct fault){.code = code, .origin = actor, .scripted = true, .maker = actor};
}

static inline bool same_fault(struct fault a, struct fault b)
{
    return a.code == b.code && a.origin == b.origin && a.maker == b.maker;
}

/* The final state of an outcome. Times are indices of operations, and are lower bounds. */
struct ending {
    struct fault fault;
    int result_size;
    unsigned char result[PHL_RESULT_MAX];
    int final_at;
    int stopped_at;
};

struct choice {
    int taken;
    int count;
};

struct inquiry {
    const struct program *program;
    const struct trace *trace;
    struct choice choices[MAX_CHOICES];
    int replayed; /* choices that this attempt takes over from the one before */
    int chosen;
    int agreements;
    bool refuted;
    char difference[DIFFERENCE_SIZE];
    phl_id ids[MAX_ACTORS];                       /* 0 until the trace shows it */
    bool looked_at[MAX_ACTORS][PHL_CANCELED + 1]; /* by the session; by a fault's maker and state */
    struct coverage coverage;
};

void inquiry_init(struct inquiry *inquiry, const struct program *program,
                  const struct trace *trace);

/* Prepares the next attempt. Returns false if there is none. */
bool inquiry_retry(struct inquiry *inquiry);

/* Returns a number below `count`. */
int inquiry_choose(struct inquiry *inquiry, int count);

/* Each of these refutes the attempt if the trace disagrees. The first difference is kept. */
__attribute__((format(printf, 4, 5))) bool require(struct inquiry *inquiry, int actor, bool holds,
                                                   const char *format, ...);
bool expect(struct inquiry *inquiry, int actor, const char *what, int64_t expected, int64_t actual);
void expect_fault(struct inquiry *inquiry, int actor, struct fault fault,
                  const struct sighting *sighting);
void expect_ending(struct inquiry *inquiry, int actor, const struct ending *ending,
                   const struct sighting *sighting);

int fault_state(struct fault fault);

/* The cancel that the client's operation at `time` makes of `actor`. */
struct fault cancel_by_client(const struct program *program, int time, int actor);

/* The cancel that `asker` makes of `actor`, which is itself or its child. */
struct fault cancel_by_actor(const struct program *program, int asker, int actor);

static inline void tally(struct inquiry *inquiry, enum feature feature)
{
    inquiry->coverage.counts[feature]++;
}

static inline void look_at(struct inquiry *inquiry, struct fault fault)
{
    inquiry->looked_at[fault.maker][fault_state(fault)] = true;
}

/* Whether it is an error, or a cancel that the session did not ask for. */
static inline bool counts_as_error(struct fault fault)
{
    return fault.code && !fault.asked;
}

static inline int later(int a, int b)
{
    return a > b ? a : b;
}
