#include "tests/parallel/loops.h"

#include <phalanstery/parallel.h>

#include <errno.h>
#include <signal.h>
#include <unistd.h>

/* Results */

struct step {
    uint32_t size;
};

static int advance(phl_chunk *chunk, uint32_t *data, size_t count)
{
    const struct step *step = chunk->args;
    for (size_t i = 0; i < count; i++)
        data[i] += step->size * (uint32_t)(chunk->first + i);
    return 0;
}
PHL_FOR(advance, uint32_t);

static int expand(phl_chunk *chunk, const uint32_t *in, struct triple *out, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (struct triple){in[i], in[i] * in[i], (uint32_t)(chunk->first + i)};
    return 0;
}
PHL_MAP(expand, uint32_t, struct triple);

#define FILTER(name, type, condition)                                                              \
    static int name(phl_chunk *chunk, const type *in, bool *keep, size_t count)                    \
    {                                                                                              \
        (void)chunk;                                                                               \
        for (size_t i = 0; i < count; i++)                                                         \
            if (condition)                                                                         \
                keep[i] = true;                                                                    \
        return 0;                                                                                  \
    }                                                                                              \
    PHL_FILTER(name, type)

FILTER(odd8, uint8_t, in[i] % 2);
FILTER(odd32, uint32_t, in[i] % 2);
FILTER(odd64, uint64_t, in[i] % 2);
FILTER(odd96, struct triple, in[i].number % 2);

static int hash(phl_chunk *chunk, const uint32_t *in, struct hash *sum, size_t count)
{
    (void)chunk;
    *sum = (struct hash){0, 1};
    for (size_t i = 0; i < count; i++)
        *sum = hash_append(*sum, (struct hash){in[i], HASH_BASE});
    return 0;
}

static int add_hashes(phl_chunk *chunk, struct hash *left, const struct hash *right)
{
    (void)chunk;
    *left = hash_append(*left, *right);
    return 0;
}
PHL_REDUCE(hash, uint32_t, struct hash, add_hashes);

static int dot(phl_chunk *chunk, const double *x, double *sum, size_t count)
{
    const double *y = PHL_SLICE(chunk, 2, double);
    for (size_t i = 0; y && i < count; i++)
        *sum += x[i] * y[i];
    return 0;
}

static int add_doubles(phl_chunk *chunk, double *left, const double *right)
{
    (void)chunk;
    *left += *right;
    return 0;
}
PHL_REDUCE(dot, double, double, add_doubles);

static int tally(phl_chunk *chunk, const uint32_t *in, struct histogram *sum, size_t count)
{
    (void)chunk;
    for (size_t i = 0; i < count; i++)
        sum->bins[in[i] % BINS]++;
    return 0;
}

static int add_histograms(phl_chunk *chunk, struct histogram *left, const struct histogram *right)
{
    (void)chunk;
    for (size_t i = 0; i < BINS; i++)
        left->bins[i] += right->bins[i];
    return 0;
}
PHL_REDUCE(tally, uint32_t, struct histogram, add_histograms);

static int look_up(phl_chunk *chunk, const uint8_t *in, uint8_t *out, size_t count)
{
    size_t size;
    const uint8_t *table = phl_chunk_whole(chunk, 2, &size);
    for (size_t i = 0; size > 0 && i < count; i++)
        out[i] = table[in[i] % size];
    return 0;
}
PHL_MAP(look_up, uint8_t, uint8_t);

/* Hashes the odd numbers of its first buffer into its second, through children. */
static phl_step nest(phl_job *job)
{
    int odd = phl_create(job);
    if (odd < 0)
        return odd;
    phl_spawn(job,
              PHL_JOB(phl_kernel_named(job, "odd32"),
                      PHL_ACCESS(phl_read(phl_held(0)), phl_overwrite(phl_held(odd)))),
              NULL);
    phl_spawn(job,
              PHL_JOB(phl_kernel_named(job, "hash"),
                      PHL_ACCESS(phl_read(phl_held(odd)), phl_overwrite(phl_held(1)))),
              NULL);
    return PHL_DONE;
}

/* Scheduling */

static void meet(phl_chunk *chunk, struct board *board)
{
    atomic_fetch_add(&board->arrived, 1);
    while (atomic_load(&board->arrived) < board->party && !phl_chunk_stopping(chunk))
        usleep(100);
}

static void hold(phl_chunk *chunk, struct board *board)
{
    atomic_fetch_add(&board->arrived, 1);
    while (!phl_chunk_stopping(chunk))
        usleep(100);
    atomic_fetch_add(&board->released, 1);
}

static int perform(phl_chunk *chunk, size_t board_at, const uint8_t *actions, size_t count)
{
    struct board *board = phl_chunk_whole(chunk, board_at, NULL);
    atomic_fetch_add(&board->calls, 1);
    if (count >= LONG_CHUNK)
        atomic_fetch_add(&board->in_long_chunks, count);
    for (size_t i = 0; i < count; i++) {
        enum action action = actions[i];
        if (action == MEET || action == MEET_AND_FAIL || action == MEET_AND_CRASH)
            meet(chunk, board);
        if (action == FAIL || action == MEET_AND_FAIL)
            return phl_chunk_fail(chunk, EDOM, "element %zu is bad", chunk->first + i);
        if (action == RETURN_ERROR || action == RETURN_NUMBER)
            return action == RETURN_ERROR ? -ERANGE : 7;
        if (action == MEET_AND_CRASH)
            raise(SIGKILL);
        if (action == HOLD)
            hold(chunk, board);
        if (action == SLEEP) {
            usleep(100);
            atomic_fetch_add(&board->slept, 1);
        }
    }
    return 0;
}

// NOLINTBEGIN(readability-non-const-parameter): the kinds of loops fix the signatures
static int act(phl_chunk *chunk, uint8_t *actions, size_t count)
{
    return perform(chunk, 1, actions, count);
}
PHL_FOR(act, uint8_t);

/* The same loop, but the test decides what it remembers of earlier jobs. */
static phl_step act_with_cost(phl_job *job)
{
    struct board *board = phl_data(job, 1);
    const phl_loop loop = {sizeof loop, PHL_FOR_, phl_call_act_, NULL,        1, 1,
                           1,           1,        "act.helper",  &board->cost};
    return job->api->loop(job, &loop);
}

static int act_blocking(phl_chunk *chunk, uint8_t *actions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        actions[i] = (uint8_t)phl_worker(chunk->job);
    usleep(100);
    return 0;
}
PHL_FOR(act_blocking, uint8_t);

static int act_map(phl_chunk *chunk, const uint8_t *actions, uint8_t *out, size_t count)
{
    (void)out;
    return perform(chunk, 2, actions, count);
}
PHL_MAP(act_map, uint8_t, uint8_t);

static int act_filter(phl_chunk *chunk, const uint8_t *actions, bool *keep, size_t count)
{
    (void)keep;
    return perform(chunk, 2, actions, count);
}
PHL_FILTER(act_filter, uint8_t);

static int act_reduce(phl_chunk *chunk, const uint8_t *actions, uint8_t *sum, size_t count)
{
    (void)sum;
    return perform(chunk, 2, actions, count);
}

static int add_or_refuse(phl_chunk *chunk, uint8_t *left, const uint8_t *right)
{
    (void)left, (void)right;
    return chunk->args_size > 0 ? phl_chunk_fail(chunk, EOVERFLOW, "the sum is too large") : 0;
}
PHL_REDUCE(act_reduce, uint8_t, uint8_t, add_or_refuse);
// NOLINTEND(readability-non-const-parameter)

static const phl_field step_fields[] = {PHL_FIELD(struct step, size, PHL_UINT)};
static const phl_operand three[] = {
    {"in", PHL_READ, NULL}, {"out", PHL_OVERWRITE, NULL}, {"more", PHL_READ, NULL}};
static const phl_operand two[] = {{"actions", PHL_WRITE, NULL}, {"board", PHL_WRITE, NULL}};
static const phl_operand with_board[] = {
    {"in", PHL_READ, NULL}, {"out", PHL_OVERWRITE, NULL}, {"board", PHL_WRITE, NULL}};

PHL_PLUGIN("loops", PHL_LOOP(advance, PHL_FIELDS(struct step, step_fields)), PHL_LOOP(expand),
           PHL_LOOP(odd8), PHL_LOOP(odd32), PHL_LOOP(odd64), PHL_LOOP(odd96), PHL_LOOP(hash),
           PHL_LOOP(dot, PHL_OPERANDS(three)), PHL_LOOP(tally),
           PHL_LOOP(look_up, PHL_OPERANDS(three)), PHL_KERNEL(nest),
           PHL_LOOP(act, PHL_OPERANDS(two)), PHL_LOOP(act_blocking, PHL_FLAGS(PHL_BLOCKING)),
           PHL_KERNEL(act_with_cost, PHL_SET_(state_size, PHL_LOOP_STATE_)),
           PHL_LOOP(act_map, PHL_OPERANDS(with_board)),
           PHL_LOOP(act_filter, PHL_OPERANDS(with_board)),
           PHL_LOOP(act_reduce, PHL_OPERANDS(with_board)));
