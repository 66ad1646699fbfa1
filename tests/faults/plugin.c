/* Noise in a ring can give these kernels any arguments and modes, so they rely on none. */
#include "tests/faults/cell.h"

#include <phalanstery/plugin.h>

#include <errno.h>
#include <unistd.h>

enum {
    TARGET,
    SOURCE,
};

struct mixing {
    unsigned step;
    uint64_t stamp;
    phl_outcome awaited;
    phl_promise *promise;
};

static size_t words_of(const struct mix_args *args)
{
    return (args->words - 1) % CELL_WORDS_MAX + 1;
}

static phl_step fill(phl_job *job, int buffer, size_t from, size_t to)
{
    const struct mixing *state = phl_state(job);
    int error = phl_resize(job, buffer, words_of(phl_args(job)) * sizeof(uint64_t));
    if (error)
        return phl_fail(job, error, "cannot resize the cell");
    cell_fill(phl_data(job, buffer), from, to, state->stamp);
    return PHL_DONE;
}

static phl_step begin(phl_job *job, struct mix_args args, struct mixing *state)
{
    size_t words = words_of(&args);
    switch (args.style) {
    case STYLE_IN_HALVES:
        return fill(job, TARGET, 0, words / 2) == PHL_DONE ? PHL_YIELD : PHL_CANCELED;
    case STYLE_BY_CHILD:
        args.style = STYLE_IN_HALVES;
        phl_spawn(job,
                  PHL_JOB(phl_self(job), PHL_ARGS(args),
                          PHL_ACCESS(phl_write(phl_held(TARGET)), phl_read(phl_held(SOURCE)))),
                  NULL);
        return phl_await_buffer(job, TARGET);
    case STYLE_AFTER_PROMISE:
        return phl_promise_new(job, &state->promise, &state->awaited) ? PHL_CANCELED : PHL_YIELD;
    case STYLE_BY_TAKING: {
        int own = phl_create(job);
        if (own < 0 || fill(job, own, 0, words) != PHL_DONE || phl_take(job, own, TARGET) < 0)
            return phl_fail(job, EIO, "cannot replace the cell");
        return PHL_DONE;
    }
    default:
        return fill(job, TARGET, 0, words);
    }
}

static void keep_promise(phl_job *job)
{
    struct mixing *state = phl_state(job);
    if (state->promise)
        phl_promise_done(state->promise, NULL, 0);
    state->promise = NULL;
}

static phl_step go_on(phl_job *job, const struct mix_args *args, struct mixing *state)
{
    if (phl_canceled(job))
        return PHL_CANCELED;
    if (state->promise) {
        keep_promise(job);
        return phl_await(job, state->awaited);
    }
    if (args->style == STYLE_BY_CHILD)
        return PHL_DONE;
    size_t words = words_of(args);
    return fill(job, TARGET, args->style == STYLE_IN_HALVES ? words / 2 : 0, words);
}

/* Stamps the target anew from both cells, and returns that stamp. */
static phl_step mix(phl_job *job)
{
    const struct mix_args *args = phl_args(job);
    struct mixing *state = phl_state(job);
    if (phl_args_size(job) != sizeof *args)
        return phl_fail(job, EINVAL, "the arguments are noise");
    phl_step step;
    if (state->step++ == 0) {
        const uint64_t *target = phl_data(job, TARGET);
        const uint64_t *source = phl_data(job, SOURCE);
        if (!cell_is_whole(target, phl_size(job, TARGET)) ||
            !cell_is_whole(source, phl_size(job, SOURCE)))
            return phl_fail(job, EILSEQ, "a cell is torn");
        state->stamp = stamp_mix(*target, *source, args->salt);
        step = begin(job, *args, state);
    } else {
        step = go_on(job, args, state);
    }
    return step == PHL_DONE ? phl_return(job, &state->stamp, sizeof state->stamp) : step;
}

/* Puts the id of its process into its one buffer, releases that, and waits for a cancel. */
static phl_step linger(phl_job *job)
{
    struct mixing *state = phl_state(job);
    if (phl_canceled(job))
        return PHL_CANCELED;
    int error = phl_resize(job, 0, sizeof(pid_t));
    if (!error)
        error = phl_promise_new(job, &state->promise, &state->awaited);
    if (error)
        return phl_fail(job, error, "cannot linger");
    *(pid_t *)phl_data(job, 0) = getpid();
    phl_release(job, 0);
    return phl_await(job, state->awaited);
}

/* Does the same in a single step, in which it spins or sleeps. */
static phl_step hang(phl_job *job)
{
    int error = phl_resize(job, 0, sizeof(pid_t));
    if (error)
        return phl_fail(job, error, "cannot hang");
    *(pid_t *)phl_data(job, 0) = getpid();
    phl_release(job, 0);
    while (!phl_canceled(job))
        if (phl_job_id(job) % 2)
            usleep(1000);
    return PHL_CANCELED;
}

static const phl_operand operands[] = {{"target", PHL_WRITE, NULL}, {"source", PHL_READ, NULL}};

PHL_PLUGIN("faults",
           PHL_KERNEL(mix, PHL_STATE(struct mixing), PHL_CLEANUP(keep_promise),
                      PHL_OPERANDS(operands)),
           PHL_KERNEL(hang),
           PHL_KERNEL(linger, PHL_STATE(struct mixing), PHL_CLEANUP(keep_promise)));
