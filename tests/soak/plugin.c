/* The kernels that the plugin of the fault test lacks. All but the loops take a uint64_t. */
#include <phalanstery/parallel.h>

#include <errno.h>
#include <unistd.h>

struct awaited {
    unsigned step;
    phl_outcome outcomes[2];
};

static uint64_t number_of(phl_job *job)
{
    return *(const uint64_t *)phl_args(job);
}

static phl_step give(phl_job *job, uint64_t number)
{
    return phl_return(job, &number, sizeof number);
}

/* Returns its number, which it counts by splitting it among children. */
static phl_step count(phl_job *job)
{
    struct awaited *state = phl_state(job);
    uint64_t halves[] = {number_of(job) / 2, (number_of(job) + 1) / 2};
    if (phl_canceled(job))
        return PHL_CANCELED;
    if (number_of(job) < 2)
        return give(job, number_of(job));
    if (state->step++ == 0) {
        for (size_t i = 0; i < 2; i++)
            phl_spawn(job, PHL_JOB(phl_self(job), PHL_ARGS(halves[i])), &state->outcomes[i]);
        return phl_join(job);
    }
    for (size_t i = 0; i < 2; i++)
        if (phl_peek_result(job, state->outcomes[i], &halves[i], sizeof *halves) < 0)
            return phl_fail(job, EIO, "a child has no result");
    return give(job, halves[0] + halves[1]);
}

/* These two return their number after that many microseconds. */
static phl_step block(phl_job *job)
{
    usleep(number_of(job));
    return give(job, number_of(job));
}

static phl_step doze(phl_job *job)
{
    struct awaited *state = phl_state(job);
    if (phl_canceled(job))
        return PHL_CANCELED;
    if (state->step++ > 0)
        return give(job, number_of(job));
    phl_log(job, "dozing");
    int error = phl_timer_new(job, (int64_t)number_of(job) * 1000, state->outcomes);
    return error ? phl_fail(job, error, "cannot make a timer") : phl_await(job, *state->outcomes);
}

static phl_step refuse(phl_job *job)
{
    return phl_fail(job, (int)number_of(job), "refused as ordered");
}

static int square(phl_chunk *chunk, const uint64_t *in, uint64_t *out, size_t size)
{
    (void)chunk;
    for (size_t i = 0; i < size; i++)
        out[i] = in[i] * in[i];
    return 0;
}
PHL_MAP(square, uint64_t, uint64_t);

static int odd(phl_chunk *chunk, const uint64_t *in, bool *keep, size_t size)
{
    (void)chunk;
    for (size_t i = 0; i < size; i++)
        keep[i] = in[i] % 2;
    return 0;
}
PHL_FILTER(odd, uint64_t);

static int sum(phl_chunk *chunk, const uint64_t *in, uint64_t *total, size_t size)
{
    (void)chunk;
    for (size_t i = 0; i < size; i++)
        *total += in[i];
    return 0;
}

static int add(phl_chunk *chunk, uint64_t *left, const uint64_t *right)
{
    return sum(chunk, right, left, 1);
}
PHL_REDUCE(sum, uint64_t, uint64_t, add);

PHL_PLUGIN("soak", PHL_KERNEL(count, PHL_STATE(struct awaited)),
           PHL_KERNEL(block, PHL_FLAGS(PHL_BLOCKING)), PHL_KERNEL(doze, PHL_STATE(struct awaited)),
           PHL_KERNEL(refuse), PHL_LOOP(square), PHL_LOOP(odd), PHL_LOOP(sum));
