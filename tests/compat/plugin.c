/* The plugin for client.c, which is built against the last release's headers too. */
#include <phalanstery/parallel.h>

#include <errno.h>
#include <string.h>

#define NEED(condition)                                                                            \
    if (!(condition))                                                                              \
    return phl_fail(job, EBADE, "line %d: %s", __LINE__, #condition)

static int inits;

static int init(void)
{
    inits++;
    return 0;
}

static void fini(void)
{
    inits--;
}

struct scaling {
    int64_t factor;
    char note[8];
};
static const phl_field scaling_fields[] = {PHL_FIELD(struct scaling, factor, PHL_INT),
                                           PHL_FIELD(struct scaling, note, PHL_TEXT)};
static const phl_operand scale_operands[] = {{"in", PHL_READ, "i64"}, {"out", PHL_OVERWRITE, NULL}};

static phl_step scale(phl_job *job)
{
    const struct scaling *args = phl_args(job);
    NEED(inits == 1 && phl_args_size(job) == sizeof *args && phl_buffer_count(job) == 2);
    NEED(phl_resize(job, 0, 1) == -EPERM && phl_resize(job, 1, phl_size(job, 0)) == 0);
    const int64_t *in = phl_data(job, 0);
    int64_t *out = phl_data(job, 1);
    size_t count = phl_size(job, 0) / sizeof *in;
    for (size_t i = 0; i < count; i++)
        out[i] = in[i] * args->factor;
    phl_log(job, "%s %zu", args->note, count);
    phl_progress(job, count, count + 1);
    phl_id id = phl_job_id(job);
    return phl_return(job, &id, sizeof id);
}

/* Fills a part or a tile with the byte of its arguments. */
static phl_step fill(phl_job *job)
{
    size_t rows = phl_rows(job, 0);
    for (size_t row = 0; row < rows; row++)
        memset((char *)phl_data(job, 0) + row * phl_stride(job, 0), *(const char *)phl_args(job),
               phl_size(job, 0) / rows);
    return PHL_DONE;
}

static phl_step refuse(phl_job *job)
{
    return phl_fail(job, EDOM, "refused %d times", 3);
}

static phl_step until_canceled(phl_job *job)
{
    return phl_canceled(job) ? PHL_CANCELED : PHL_YIELD;
}

struct family {
    int stage;
    phl_outcome outcome;
};

/* Has a child fill part 1 of its first value, and moves "made" into its second. */
static phl_step parent(phl_job *job)
{
    struct family *state = phl_state(job);
    phl_promise *promise;
    char result[8];
    switch (state->stage++) {
    case 0:
        NEED(phl_worker_count(job) > phl_worker(job) && phl_self(job).bits);
        NEED(phl_peek(job, phl_dependency(job, 0)) == PHL_ERROR);
        NEED(phl_spawn(job,
                       PHL_JOB(phl_kernel_named(job, "fill"), PHL_ARGS("c"), PHL_LABEL("child"),
                               PHL_ACCESS(phl_write(phl_held_part(0, 1)))),
                       NULL) == 0);
        return phl_join(job);
    case 1:
        NEED(phl_spawn(job, PHL_JOB(phl_kernel_named(job, "refuse")), &state->outcome) == 0);
        return phl_await(job, state->outcome);
    case 2:
        NEED(strstr(phl_peek_message(job, state->outcome), "refused 3 times"));
        NEED(phl_cancel_child(job, state->outcome) == PHL_AFTER_END);
        NEED(phl_drop(job, state->outcome) == 0);
        NEED(phl_timer_new(job, PHL_MS(1), &state->outcome) == 0);
        return phl_await(job, state->outcome);
    case 3:
        NEED(phl_promise_new(job, &promise, &state->outcome) == 0);
        NEED(!phl_promise_canceled(promise) && phl_promise_done(promise, "kept", 5) == 0);
        return phl_await(job, state->outcome);
    case 4:
        NEED(phl_peek_result(job, state->outcome, result, sizeof result) == 5);
        NEED(strcmp(result, "kept") == 0 && phl_promise_new(job, &promise, &state->outcome) == 0);
        NEED(phl_promise_fail(promise, EDOM, "broken") == 0);
        return phl_await(job, state->outcome);
    case 5:
        NEED(phl_peek_result(job, state->outcome, result, sizeof result) == -EDOM);
        NEED(phl_spawn(job,
                       PHL_JOB(phl_kernel_named(job, "fill"), PHL_ARGS("x"),
                               PHL_ACCESS(phl_write(phl_held(1)))),
                       NULL) == 0);
        return phl_await_buffer(job, 1);
    default:
        NEED(*(char *)phl_data(job, 1) == 'x' && phl_create(job) == 2 && !phl_resize(job, 2, 4));
        memcpy(phl_data(job, 2), "made", 4);
        NEED(phl_take_and_release(job, 2, 1) == 0);
        return PHL_DONE;
    }
}

static void note_cleanup(phl_job *job)
{
    phl_log(job, "cleanup at %d", ((struct family *)phl_state(job))->stage);
}

static int number(phl_chunk *chunk, int64_t *data, size_t count)
{
    for (size_t i = 0; i < count; i++)
        data[i] = (int64_t)(chunk->first + i);
    return chunk->total % 2 ? phl_chunk_fail(chunk, EDOM, "an odd %zu", chunk->total) : 0;
}
PHL_FOR(number, int64_t);

static int offset(phl_chunk *chunk, const int64_t *in, int64_t *out, size_t count)
{
    size_t size;
    const int64_t *whole = phl_chunk_whole(chunk, 0, &size);
    if (PHL_SLICE(chunk, 0, const int64_t) != in || whole + chunk->first != in ||
        size != chunk->total * sizeof *in || chunk->args_size != sizeof *in ||
        phl_chunk_stopping(chunk))
        return -EBADE;
    for (size_t i = 0; i < count; i++)
        out[i] = in[i] + *(const int64_t *)chunk->args;
    return 0;
}
PHL_MAP(offset, int64_t, int64_t);

static int even(phl_chunk *chunk, const int64_t *in, bool *keep, size_t count)
{
    (void)chunk;
    for (size_t i = 0; i < count; i++)
        keep[i] = in[i] % 2 == 0;
    return 0;
}
PHL_FILTER(even, int64_t);

static int sum(phl_chunk *chunk, const int64_t *in, int64_t *total, size_t count)
{
    (void)chunk;
    for (size_t i = 0; i < count; i++)
        *total += in[i];
    return 0;
}

static int add(phl_chunk *chunk, int64_t *left, const int64_t *right)
{
    return sum(chunk, right, left, 1);
}
PHL_REDUCE(sum, int64_t, int64_t, add);

PHL_PLUGIN_WITH_HOOKS("first", init, fini,
                      PHL_KERNEL(scale, PHL_SUMMARY("Scales"), PHL_OPERANDS(scale_operands),
                                 PHL_FIELDS(struct scaling, scaling_fields)),
                      PHL_KERNEL(fill), PHL_KERNEL(refuse, PHL_FLAGS(PHL_BLOCKING)),
                      PHL_KERNEL(until_canceled),
                      PHL_KERNEL(parent, PHL_STATE(struct family), PHL_CLEANUP(note_cleanup)),
                      PHL_LOOP(number), PHL_LOOP(offset), PHL_LOOP(even), PHL_LOOP(sum));
