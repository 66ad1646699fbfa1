/*
 * The job and its helpers claim ranges from one counter. Each sizes its ranges to take about
 * CLAIM_NS. Ranges go out in order, and a failure stops only those behind it. So the failure that
 * is kept is the one that a serial loop would have met.
 */
#include "daemon/runtime/loop/pass.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/loop/chunk.h"

#include <assert.h>
#include <unistd.h>

enum {
    CLAIM_NS = 100000,
    TRIAL_NS = 20000, /* less than this says nothing about the cost */
    WORTH_NS = 60000, /* less than this is over before a helper is of use */
    PROGRESS_NS = 20000000,
    GROWTH = 8,
    CLAIMS_PER_WORKER = 16, /* at least, because elements may differ in cost */
    ROUND_LENGTH = 64,
};

struct helper_args {
    struct run *run;
    pid_t process;
};

struct range {
    size_t first, end;
};

static bool claim(struct run *run, size_t length, struct range *range)
{
    struct pass *pass = &run->pass;
    size_t workers = pass->workers ? pass->workers : 1;
    size_t first = atomic_load_explicit(&pass->next, memory_order_relaxed);
    do {
        if (first == run->total || run_has_failed(run))
            return false;
        size_t wanted = smaller(length, run->total / (CLAIMS_PER_WORKER * workers));
        if (workers > 1)
            wanted = smaller(wanted, (run->total - first) / (2 * workers));
        size_t unit =
            wanted >= ROUND_LENGTH && pass->grain < ROUND_LENGTH ? ROUND_LENGTH : pass->grain;
        size_t end = (first + (wanted > unit ? wanted : unit)) & ~(unit - 1);
        *range = (struct range){first, smaller(end, run->total)};
    } while (!atomic_compare_exchange_weak_explicit(&pass->next, &first, range->end,
                                                    memory_order_relaxed, memory_order_relaxed));
    return true;
}

/* Claims and processes one range, and adapts `length`. Returns its size, or 0 if none is left. */
static size_t do_range(struct run *run, phl_job *job, size_t *length, uint64_t *clock)
{
    struct range range;
    if (!claim(run, *length, &range))
        return 0;
    run->pass.work(run, job, range.first, range.end);
    uint64_t began = *clock;
    *clock = now_ns();
    uint64_t took = *clock - began;
    size_t done = range.end - range.first;
    *length = took < CLAIM_NS / GROWTH ? done * GROWTH : done * CLAIM_NS / took;
    return done;
}

phl_step pass_help(phl_job *job)
{
    const struct helper_args *args = phl_args(job);
    /* A job that had not started when its host died may start in the next one. */
    if (args->process != getpid())
        return PHL_CANCELED;
    size_t *length = phl_state(job);
    uint64_t began = now_ns();
    for (uint64_t clock = began; clock - began < RUN_STEP_NS;)
        if (phl_canceled(job) || !do_range(args->run, job, length, &clock))
            return PHL_DONE;
    return PHL_YIELD;
}

static size_t elements_left(struct run *run)
{
    return run->total - atomic_load_explicit(&run->pass.next, memory_order_relaxed);
}

/* With no known cost, helpers start at once: a slow element may be one of only two. */
static bool is_worth_helpers(struct run *run)
{
    const struct pass *pass = &run->pass;
    double left = (double)elements_left(run);
    if (pass->own_elements > 0)
        return pass->own_ns >= TRIAL_NS &&
               left * (double)pass->own_ns >= WORTH_NS * (double)pass->own_elements;
    if (!pass->cost)
        return false;
    uint64_t cost = __atomic_load_n(pass->cost, __ATOMIC_RELAXED);
    return cost == 0 || left * (double)cost >= WORTH_NS * 1e3;
}

static void spawn_helpers(struct run *run, phl_job *job)
{
    struct pass *pass = &run->pass;
    size_t grains = groups_of(elements_left(run), pass->grain);
    size_t workers = grains > 1 ? smaller(grains, phl_worker_count(job)) : 1;
    pass->workers = workers > 1 ? (unsigned)workers : 1;
    struct helper_args args = {run, getpid()};
    phl_kernel helper = phl_kernel_named(job, run->loop->helper);
    for (unsigned i = 1; i < pass->workers && !run_has_failed(run); i++) {
        int code = phl_spawn(job, PHL_JOB(helper, PHL_ARGS(args)), NULL);
        if (code)
            run_fail(run, 0, code, "the loop cannot spawn a helper");
    }
}

static phl_step end_pass(struct run *run, phl_job *job)
{
    const struct pass *pass = &run->pass;
    if (run_has_failed(run))
        return run_report(run, job);
    if (pass->cost && pass->own_elements > 0)
        __atomic_store_n(pass->cost, 1 + pass->own_ns * 1000 / pass->own_elements,
                         __ATOMIC_RELAXED);
    run->stage = run->after_pass;
    return PHL_DONE;
}

static phl_step yield_with_progress(struct run *run, phl_job *job, uint64_t clock)
{
    if (run->pass.cost && clock - run->progress_at >= PROGRESS_NS) {
        run->progress_at = clock;
        phl_progress(job, run->total - elements_left(run), run->total);
    }
    return PHL_YIELD;
}

static phl_step lead_pass(struct run *run, phl_job *job)
{
    struct pass *pass = &run->pass;
    uint64_t began = now_ns();
    for (uint64_t clock = began;;) {
        if (!pass->workers && is_worth_helpers(run)) {
            spawn_helpers(run, job);
            clock = now_ns();
        } else if (clock - began >= RUN_STEP_NS) {
            return yield_with_progress(run, job, clock);
        }
        if (phl_canceled(job))
            return PHL_CANCELED;
        uint64_t before = clock;
        size_t done = do_range(run, job, &run->claim_length, &clock);
        if (done == 0)
            break;
        pass->own_elements += done;
        pass->own_ns += clock - before;
    }
    run->stage = end_pass;
    return pass->workers > 1 ? phl_join(job) : PHL_DONE;
}

phl_step pass_begin(struct run *run, pass_work *work, size_t grain, uint64_t *cost, run_stage *then)
{
    assert(grain > 0 && (grain & (grain - 1)) == 0);
    run->pass = (struct pass){work, grain, cost, .workers = run->forbids_helpers};
    run->claim_length = 1;
    run->stage = lead_pass;
    run->after_pass = then;
    return PHL_DONE;
}
