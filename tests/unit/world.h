/*
 * One user with no threads and no sockets. The test is the scheduler: a ready job runs only when
 * it says so. What these functions return lasts until the test ends, when every job must have
 * finished and every value must be gone.
 */
#pragma once

#include "daemon/runtime/job/job.h"
#include "daemon/runtime/outcome/future.h"
#include "tests/unit/unit.h"

#include <errno.h>

#define WORLD_TEST(name) cmocka_unit_test_setup_teardown(name, world_begin, world_end)
int world_begin(void **state);
int world_end(void **state);

extern struct user user;
extern struct owner owner;
extern unsigned late_errors;

/* Both take over a reference. */
struct outcome *keep_outcome(struct outcome *outcome);
struct value *keep_value(struct value *value);

phl_id new_id(void);

/* The value of an expression that needs the user's lock. */
#define LOCKED(expression)                                                                         \
    __extension__({                                                                                \
        user_lock(&user);                                                                          \
        __auto_type result_ = (expression);                                                        \
        user_unlock(&user);                                                                        \
        result_;                                                                                   \
    })

static inline struct future_spec fresh(void)
{
    return (struct future_spec){.id = new_id()};
}
struct outcome *new_external(void);
struct value *new_value(void); /* eight zeros */

/* Each runs the worklist afterwards, as any caller of the runtime does. */
bool finish(struct outcome *outcome);
bool finish_with_error(struct outcome *outcome, int code);
int cancel(struct outcome *outcome);

/* 0 for done, -EAGAIN for pending, and otherwise the code of the error. */
int code_of(struct outcome *outcome);
bool has_stopped(struct outcome *outcome);

/* Jobs */

struct plan {
    const struct kernel *kernel;
    char tag;            /* its argument */
    struct value *value; /* of a client's job. A child borrows its parent's first buffer */
    uint32_t mode;       /* 0 for no access */
    struct outcome *after;
    uint32_t flags;
};

#define SUBMIT(...) submit((struct plan){.kernel = &__VA_ARGS__})
#define SPAWN(parent, ...) spawn(parent, (struct plan){.kernel = &__VA_ARGS__})
struct outcome *submit(struct plan plan);
struct outcome *spawn(struct job *parent, struct plan plan);

/* The tags of the steps so far. trace_step() appends a job's tag. */
extern char trace[64];
void trace_step(struct job *job);

extern const struct kernel succeeds;
extern const struct kernel fails;   /* with -EDOM */
extern const struct kernel lingers; /* yields once */

bool is_ready(struct outcome *job);
void run_step(struct outcome *job);

/* Both run until no job is ready. */
void run_oldest_first(void);
void run_newest_first(void);
