#include "tests/system/plugins/fixture.h"
#include "tests/system/plugins/puppet.h"

#include <errno.h>
#include <inttypes.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

static uint64_t number_in_args(phl_job *job)
{
    return *(const uint64_t *)phl_args(job);
}

static phl_step return_number(phl_job *job, uint64_t number)
{
    return phl_return(job, &number, sizeof number);
}

static phl_step nop(phl_job *job)
{
    (void)job;
    return PHL_DONE;
}

/* Returns its arguments. */
static phl_step echo(phl_job *job)
{
    return phl_return(job, phl_args(job), phl_args_size(job));
}

/* Fails with the code in its arguments, or else with EDOM. */
static phl_step fails(phl_job *job)
{
    return phl_fail(job, phl_args_size(job) ? (int)number_in_args(job) : EDOM, ON_PURPOSE);
}

static phl_step quits(phl_job *job)
{
    (void)job;
    return PHL_CANCELED;
}

/* Returns how many tickets were drawn before this one. */
static phl_step ticket(phl_job *job)
{
    static _Atomic uint64_t drawn;
    return return_number(job, drawn++);
}

/* Yields until it is canceled. */
static phl_step spin(phl_job *job)
{
    phl_progress(job, 1, 1);
    return phl_canceled(job) ? PHL_CANCELED : PHL_YIELD;
}

/* The byte at `index` of the first buffer, counting its rows as packed end to end. */
static char *byte_at(phl_job *job, size_t index)
{
    size_t width = phl_size(job, 0) / phl_rows(job, 0);
    return (char *)phl_data(job, 0) + index / width * phl_stride(job, 0) + index % width;
}

/* Returns the bytes of its first buffer. */
static phl_step look(phl_job *job)
{
    if (!phl_data(job, 0))
        return phl_return(job, NO_DATA, strlen(NO_DATA));
    char bytes[PHL_RESULT_MAX];
    size_t size = 0;
    for (; size < phl_size(job, 0) && size < sizeof bytes; size++)
        bytes[size] = *byte_at(job, size);
    return phl_return(job, bytes, size);
}

/* Waits for its first buffer, and then looks. */
static phl_step claim(phl_job *job)
{
    int *steps = phl_state(job);
    return (*steps)++ ? look(job) : phl_await_buffer(job, 0);
}

/* Replaces the contents of its first buffer with its arguments. */
static phl_step put(phl_job *job)
{
    const char *bytes = phl_args(job);
    int error = phl_resize(job, 0, phl_args_size(job));
    if (error)
        return phl_fail(job, error, "cannot resize");
    for (size_t i = 0; i < phl_args_size(job); i++)
        *byte_at(job, i) = bytes[i];
    return PHL_DONE;
}

/* Appends its arguments to every buffer. */
static phl_step append(phl_job *job)
{
    for (size_t i = 0; i < phl_buffer_count(job); i++) {
        size_t size = phl_size(job, i);
        int error = phl_resize(job, i, size + phl_args_size(job));
        if (error)
            return phl_fail(job, error, "cannot grow buffer %zu", i);
        memcpy((char *)phl_data(job, i) + size, phl_args(job), phl_args_size(job));
    }
    return PHL_DONE;
}

/* Adds one to the number in every buffer. */
static phl_step increment(phl_job *job)
{
    for (size_t i = 0; i < phl_buffer_count(job); i++)
        ++*(uint64_t *)phl_data(job, i);
    return PHL_DONE;
}

/* Returns the sum of the bytes of its arguments. */
static phl_step add_up(phl_job *job)
{
    const unsigned char *bytes = phl_args(job);
    if ((uintptr_t)bytes % alignof(max_align_t))
        return phl_fail(job, EFAULT, "the arguments are not aligned");
    uint64_t sum = 0;
    for (size_t i = 0; i < phl_args_size(job); i++)
        sum += bytes[i];
    return return_number(job, sum);
}

typedef unsigned char largest_state[1 << 20];

/* Yields twice. Every byte of its state must count the steps so far. */
static phl_step count_steps(phl_job *job)
{
    unsigned char *state = phl_state(job);
    if (memcmp(state, state + 1, sizeof(largest_state) - 1) != 0)
        return phl_fail(job, EILSEQ, "the state is uneven");
    phl_log(job, "%d", state[0]);
    memset(state, state[0] + 1, sizeof(largest_state));
    return state[0] < 3 ? PHL_YIELD : PHL_DONE;
}

struct wide {
    _Alignas(512) uint64_t steps;
};

/* Fails unless its state is aligned, and returns how many steps it took. */
static phl_step aligned(phl_job *job)
{
    if ((uintptr_t)phl_state(job) % _Alignof(struct wide) != 0)
        return phl_fail(job, EINVAL, "the state is not aligned");
    struct wide *state = phl_state(job);
    return ++state->steps < 3 ? PHL_YIELD : phl_return(job, &state->steps, sizeof state->steps);
}

/* Logs as many numbered lines as its arguments say. */
static phl_step chatter(phl_job *job)
{
    for (uint64_t i = 0; i < number_in_args(job); i++)
        phl_log(job, "line %05" PRIu64, i);
    return PHL_DONE;
}

struct halves {
    phl_outcome of[2];
};

static phl_step fibonacci(phl_job *job)
{
    struct halves *halves = phl_state(job);
    uint64_t n = number_in_args(job);
    if (n < 2)
        return return_number(job, n);
    if (!halves->of[0].bits) {
        for (int i = 0; i < 2; i++) {
            n--;
            phl_spawn(job, PHL_JOB(phl_self(job), PHL_ARGS(n)), &halves->of[i]);
        }
        return phl_join(job);
    }
    uint64_t terms[2] = {0};
    for (int i = 0; i < 2; i++)
        phl_peek_result(job, halves->of[i], &terms[i], sizeof terms[i]);
    return return_number(job, terms[0] + terms[1]);
}

struct race {
    phl_outcome oldest, newest;
};

/* Spawns and awaits one child after another, until the first, which it never awaits, has run. */
static phl_step outrun(phl_job *job)
{
    struct race *race = phl_state(job);
    const phl_job_spec *child = PHL_JOB(phl_kernel_named(job, "nop"));
    if (!race->oldest.bits)
        phl_spawn(job, child, &race->oldest);
    else if (phl_canceled(job) || phl_peek(job, race->oldest) == PHL_DONE)
        return PHL_DONE;
    else
        phl_drop(job, race->newest);
    phl_spawn(job, child, &race->newest);
    return phl_await(job, race->newest);
}

/* Lends its first buffer down a line of descendants. Each logs "down", and the deepest "bottom". */
static phl_step descend(phl_job *job)
{
    struct descent descent = *(const struct descent *)phl_args(job);
    const phl_access lent = phl_write(phl_held(0));
    if (descent.depth--) {
        phl_log(job, "down");
        phl_spawn(job, PHL_JOB(phl_self(job), PHL_ARGS(descent), PHL_ACCESS(lent)), NULL);
        return PHL_DONE;
    }
    phl_log(job, "bottom");
    phl_kernel last = phl_kernel_named(job, descent.endless ? "spin" : "fails");
    phl_spawn(job, PHL_JOB(last, PHL_ACCESS(lent)), NULL);
    return PHL_DONE;
}

static phl_step declared(phl_job *job)
{
    const struct declared_args *args = phl_args(job);
    return phl_return(job, args->word, strlen(args->word));
}

static const phl_field declared_fields[] = {
    PHL_FIELD(struct declared_args, count, PHL_INT),
    PHL_FIELD(struct declared_args, flag, PHL_BOOL),
    PHL_FIELD(struct declared_args, word, PHL_TEXT),
};

static const phl_operand declared_operands[] = {
    {"source", PHL_READ, "text"},
    {"target", PHL_WRITE, NULL},
};

/* Counts its buffers. If it has more than two, a child must accept the types of the last two. */
static phl_step variadic(phl_job *job)
{
    uint64_t count = phl_buffer_count(job);
    if (count > 2)
        phl_spawn(job,
                  PHL_JOB(phl_self(job), PHL_ACCESS(phl_read(phl_held(count - 2)),
                                                    phl_write(phl_held(count - 1)))),
                  NULL);
    return return_number(job, count);
}

static const phl_operand variadic_operands[] = {
    {"first", PHL_READ, "a"},
    {"middle", PHL_READ | PHL_REPEATED, NULL},
    {"last", PHL_WRITE, "z"},
};

static phl_step tidy_puppet(phl_job *job)
{
    return puppet(job);
}

static phl_step blocking_nop(phl_job *job)
{
    return nop(job);
}

static phl_step blocking_puppet(phl_job *job)
{
    return puppet(job);
}

static phl_step helper(phl_job *job)
{
    return nop(job);
}

PHL_PLUGIN("fixture", PHL_KERNEL(nop), PHL_KERNEL(echo), PHL_KERNEL(fails), PHL_KERNEL(quits),
           PHL_KERNEL(ticket), PHL_KERNEL(spin), PHL_KERNEL(look),
           PHL_KERNEL(claim, PHL_STATE(int)), PHL_KERNEL(put), PHL_KERNEL(append),
           PHL_KERNEL(increment), PHL_KERNEL(add_up),
           PHL_KERNEL(count_steps, PHL_STATE(largest_state)),
           PHL_KERNEL(aligned, PHL_STATE(struct wide)), PHL_KERNEL(chatter),
           PHL_KERNEL(fibonacci, PHL_STATE(struct halves)),
           PHL_KERNEL(outrun, PHL_STATE(struct race)), PHL_KERNEL(descend),
           PHL_KERNEL(declared, PHL_SUMMARY("Returns its word"),
                      PHL_FIELDS(struct declared_args, declared_fields),
                      PHL_OPERANDS(declared_operands)),
           PHL_KERNEL(variadic, PHL_OPERANDS(variadic_operands)),
           PHL_KERNEL(puppet, PHL_STATE(struct puppet_state), PHL_CLEANUP(puppet_hang_up)),
           PHL_KERNEL(blocking_puppet, PHL_STATE(struct puppet_state), PHL_CLEANUP(puppet_hang_up),
                      PHL_FLAGS(PHL_BLOCKING)),
           PHL_KERNEL(blocking_nop, PHL_FLAGS(PHL_BLOCKING)),
           PHL_KERNEL(helper, PHL_FLAGS(PHL_CHILD_ONLY)),
           PHL_KERNEL(tidy_puppet, PHL_STATE(struct puppet_state), PHL_CLEANUP(puppet_clean_up)));
