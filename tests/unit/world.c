#include "tests/unit/world.h"

#include "daemon/runtime/job/build.h"
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/worker.h"
#include <stdlib.h>
#include <string.h>

enum {
    ITEMS_MAX = 1 << 19
};

struct list {
    void *items[ITEMS_MAX];
    size_t first, end;
};

struct user user;
struct owner owner;
unsigned late_errors;
char trace[64];

static struct list ready, outcomes, values;
static size_t stored_bytes;

static void *append(struct list *list, void *item)
{
    assert_non_null(item);
    assert_true(list->end < ITEMS_MAX);
    return list->items[list->end++] = item;
}

static void make_ready(struct scheduler *scheduler, struct task *task, enum readiness readiness)
{
    (void)scheduler, (void)readiness;
    append(&ready, container_of(task, struct job, task));
}

static void *block_alloc(struct storage *storage, size_t size, unsigned node, struct error **error)
{
    (void)storage, (void)node;
    void *block;
    if (posix_memalign(&block, 64, RED_ZONE_BEFORE + size + RED_ZONE_AFTER))
        return error_set(error, error_store_full(USER_STORE));
    stored_bytes += size;
    return memset((char *)block + RED_ZONE_BEFORE, 0, size);
}

static void block_free(struct storage *storage, void *block, size_t size)
{
    (void)storage;
    stored_bytes -= size;
    free((char *)block - RED_ZONE_BEFORE);
}

static bool block_fits(struct storage *storage, size_t size, size_t new_size)
{
    (void)storage;
    return size == new_size;
}

static void count_late_error(struct services *services, const struct error *error)
{
    (void)services, (void)error;
    late_errors++;
}

static void progressed(struct owner *which)
{
    assert_ptr_equal(which, &owner);
}

static struct scheduler scheduler = {.ready = make_ready};
static struct storage storage = {.alloc = block_alloc, .free = block_free, .fits = block_fits};
static struct services services = {.late_error = count_late_error};

int world_begin(void **state)
{
    (void)state;
    ready.first = ready.end = outcomes.end = values.end = late_errors = 0;
    memset(trace, 0, sizeof trace);
    schedulers[SCHEDULER_DEFAULT] = &scheduler;
    user_init(&user, 0, &storage, &services);
    owner_init(&owner, &user, 0, progressed);
    worker_enter(0);
    return 0;
}

int world_end(void **state)
{
    (void)state;
    run_oldest_first();
    assert_int_equal(owner_unfinished(&owner), 0);
    for (size_t i = 0; i < outcomes.end; i++)
        outcome_unref(outcomes.items[i]);
    for (size_t i = 0; i < values.end; i++)
        value_unref(values.items[i]);
    defer_run();
    worker_leave();
    owner_deinit(&owner);
    user_deinit(&user);
    assert_int_equal(storage.values, 0);
    assert_int_equal(budget_used(&storage.budget), 0);
    assert_int_equal(stored_bytes, 0);
    return 0;
}

struct outcome *keep_outcome(struct outcome *outcome)
{
    return append(&outcomes, outcome);
}

struct value *keep_value(struct value *value)
{
    return append(&values, value);
}

phl_id new_id(void)
{
    return LOCKED(owner_take_id(&owner));
}

struct outcome *new_external(void)
{
    return keep_outcome(future_new_external(fresh()));
}

struct value *new_value(void)
{
    struct value *value = keep_value(value_new(&storage, NULL, NULL));
    assert_null(value_resize(value, 8, false));
    return value;
}

bool finish(struct outcome *outcome)
{
    bool settled = outcome_finish(outcome, NULL, NULL, 0);
    defer_run();
    return settled;
}

bool finish_with_error(struct outcome *outcome, int code)
{
    struct error *error = outcome_error(outcome, code, "on purpose");
    bool settled = outcome_finish(outcome, error, NULL, 0);
    error_unref(error);
    defer_run();
    return settled;
}

int cancel(struct outcome *outcome)
{
    int when = outcome_cancel(outcome, "on purpose");
    defer_run();
    return when;
}

int code_of(struct outcome *outcome)
{
    int state = outcome_state(outcome);
    if (state == PHL_PENDING)
        return -EAGAIN;
    return state == PHL_DONE ? 0 : outcome->error->code;
}

bool has_stopped(struct outcome *outcome)
{
    struct waiter waiter = {.until_stopped = true};
    return !outcome_subscribe(outcome, &waiter) || !outcome_unsubscribe(outcome, &waiter);
}

static struct job_spec spec_of(const struct plan *plan)
{
    return (struct job_spec){
        .kernel = plan->kernel,
        .args = &plan->tag,
        .args_size = sizeof plan->tag,
        .access_count = plan->mode != 0,
        .after_count = plan->after != NULL,
        .flags = plan->flags,
    };
}

static struct outcome *launch(struct job *job, const struct plan *plan)
{
    struct outcome *outcome = keep_outcome(outcome_ref(&job->outcome));
    if (plan->after)
        job_after(job, 0, plan->after);
    job_launch(job);
    defer_run();
    return outcome;
}

struct outcome *submit(struct plan plan)
{
    struct job_spec spec = spec_of(&plan);
    user_lock(&user);
    struct job *job = job_new(&owner, &spec);
    assert_non_null(job);
    if (plan.mode)
        job_access(job, 0, plan.value, plan.mode);
    user_unlock(&user);
    return launch(job, &plan);
}

struct outcome *spawn(struct job *parent, struct plan plan)
{
    struct job_spec spec = spec_of(&plan);
    struct job *job = job_new_child(parent, &spec, NULL);
    assert_non_null(job);
    if (plan.mode)
        job_borrow(job, 0, job_buffers(parent), BUFFER_WHOLE, plan.mode);
    return launch(job, &plan);
}

void trace_step(struct job *job)
{
    size_t length = strlen(trace);
    assert_true(length + 1 < sizeof trace);
    trace[length] = *(const char *)job_args(job);
}

static phl_step succeed(struct job *job)
{
    trace_step(job);
    return PHL_DONE;
}

static phl_step fail_on_purpose(struct job *job)
{
    trace_step(job);
    return job_fail(job, outcome_error(&job->outcome, -EDOM, "on purpose"));
}

static phl_step linger(struct job *job)
{
    int *steps = job_state_block(job);
    trace_step(job);
    return (*steps)++ ? PHL_DONE : PHL_YIELD;
}

const struct kernel succeeds = {.name = "succeeds", .step = succeed};
const struct kernel fails = {.name = "fails", .step = fail_on_purpose};
const struct kernel lingers = {.name = "lingers", .step = linger, .def.state_size = sizeof(int)};

static size_t position_of(struct outcome *job)
{
    size_t position = ready.first;
    while (position < ready.end && ready.items[position] != job_of(job))
        position++;
    return position;
}

bool is_ready(struct outcome *job)
{
    return position_of(job) < ready.end;
}

static void run(struct job *job)
{
    job_run(job);
    defer_run();
    worker_report_completions();
}

void run_step(struct outcome *job)
{
    size_t position = position_of(job);
    assert_true(position < ready.end);
    ready.end--;
    memmove(&ready.items[position], &ready.items[position + 1],
            (ready.end - position) * sizeof(void *));
    run(job_of(job));
}

void run_oldest_first(void)
{
    while (ready.first < ready.end)
        run(ready.items[ready.first++]);
}

void run_newest_first(void)
{
    while (ready.first < ready.end)
        run(ready.items[--ready.end]);
}
