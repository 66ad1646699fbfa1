/* Kernels that write where they must not. */
#include "tests/system/plugins/slip.h"

#include <phalanstery/parallel.h>

#include <errno.h>
#include <signal.h>
#include <stdbool.h>

/* The daemon is to find these writes, and not a sanitizer. */
#define UNSANITIZED __attribute__((noinline, no_sanitize("address", "thread", "undefined")))

UNSANITIZED static void fill(volatile char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = 'X';
}

UNSANITIZED static void copy(volatile char *to, const volatile char *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = from[i];
}

static phl_step done_unless(int error)
{
    return error ? error : PHL_DONE;
}

static phl_step lend(phl_job *job, struct slip slip, size_t buffer, uint32_t mode)
{
    phl_spawn(job,
              PHL_JOB(phl_kernel_named(job, "overrun"), PHL_ARGS(slip),
                      PHL_ACCESS(phl_use(phl_held(buffer), mode))),
              NULL);
    return PHL_DONE;
}

static phl_step go_on(phl_job *job, size_t buffer, uint64_t sequel)
{
    switch (sequel) {
    case THEN_ASK_AGAIN:
        return phl_data(job, buffer) ? PHL_DONE : -ENODATA;
    case THEN_YIELD:
        return PHL_YIELD;
    case THEN_FAIL:
        return phl_fail(job, EDOM, "failed on purpose");
    case THEN_GROW:
        return done_unless(phl_resize(job, buffer, phl_size(job, buffer) + 1000));
    case THEN_EMPTY:
        return done_unless(phl_resize(job, buffer, 0));
    case THEN_RELEASE:
        return done_unless(phl_release(job, buffer));
    case THEN_LEND:
        return lend(job, (struct slip){0}, buffer, PHL_WRITE);
    case THEN_TAKE:
        return done_unless(phl_take(job, buffer, (size_t)phl_create(job)));
    case THEN_CRASH:
        return done_unless(raise(SIGSEGV));
    default:
        return PHL_DONE;
    }
}

/* The fill starts at the last row of a tile. */
static phl_step overrun(phl_job *job)
{
    const struct slip *slip = phl_args(job);
    bool *has_begun = phl_state(job);
    size_t buffer = slip->buffer;
    if (*has_begun)
        return go_on(job, buffer, THEN_ASK_AGAIN);
    *has_begun = true;
    if (buffer == phl_buffer_count(job))
        phl_create(job);
    int error = slip->size ? phl_resize(job, buffer, slip->size) : 0;
    if (error)
        return error;
    size_t rows = phl_rows(job, buffer);
    fill((char *)phl_data(job, buffer) + (rows - 1) * phl_stride(job, buffer),
         phl_size(job, buffer) / rows + slip->excess);
    return go_on(job, buffer, slip->sequel);
}

/* These two have a child overrun their buffer 0. */
static phl_step lend_to_write(phl_job *job)
{
    return lend(job, *(const struct slip *)phl_args(job), 0, PHL_WRITE);
}

static phl_step lend_to_read(phl_job *job)
{
    return lend(job, *(const struct slip *)phl_args(job), 0, PHL_READ);
}

/* Has two children fill the halves of buffer 0. The second runs past its end. */
static phl_step lend_halves(phl_job *job)
{
    const struct slip slips[] = {{0}, *(const struct slip *)phl_args(job)};
    size_t half = phl_size(job, 0) / 2;
    for (size_t i = 0; i < 2; i++)
        phl_spawn(job,
                  PHL_JOB(phl_kernel_named(job, "overrun"), PHL_ARGS(slips[i]),
                          PHL_ACCESS(phl_write(phl_held_range(job, 0, i * half, half)))),
                  NULL);
    return PHL_DONE;
}

static phl_step claim_and_overrun(phl_job *job)
{
    return phl_data(job, 0) ? overrun(job) : phl_await_buffer(job, 0);
}

/* Copies buffer 0 and `excess` more bytes to buffer 1, and goes on with `buffer`. */
static phl_step overcopy(phl_job *job)
{
    const struct slip *slip = phl_args(job);
    copy(phl_data(job, 1), phl_data(job, 0), phl_size(job, 0) + slip->excess);
    return go_on(job, slip->buffer, slip->sequel);
}

static phl_step take(phl_job *job)
{
    return done_unless(phl_take(job, 0, 1));
}

static phl_step overrun_state(phl_job *job)
{
    const struct slip *slip = phl_args(job);
    fill(phl_state(job), SLIP_STATE_SIZE + slip->excess);
    return go_on(job, 0, slip->sequel);
}

static phl_step rest(phl_job *job)
{
    (void)job;
    return PHL_DONE;
}

static void overrun_state_late(phl_job *job)
{
    overrun_state(job);
}

static int overmap(phl_chunk *chunk, const char *in, char *out, size_t count)
{
    const struct slip *slip = chunk->args;
    bool is_last = chunk->first + count == chunk->total;
    if (slip->buffer == 1)
        fill(out, count + (is_last ? slip->excess : 0));
    else if (is_last)
        fill((char *)in, count);
    return 0;
}
PHL_MAP(overmap, char, char);

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): it is ASan's name */
__attribute__((weak, visibility("default"))) void *__asan_region_is_poisoned(void *, size_t);

/* Returns how many bytes ASan allows from the start of buffer 0, once that has `size` bytes. */
static phl_step measure(phl_job *job)
{
    const struct slip *slip = phl_args(job);
    if (!__asan_region_is_poisoned)
        return -ENOSYS;
    phl_data(job, 0);
    int error = slip->size ? phl_resize(job, 0, slip->size) : 0;
    char *data = phl_data(job, 0);
    char *end = __asan_region_is_poisoned(data, phl_size(job, 0) + 1);
    uint64_t allowed = end && __asan_region_is_poisoned(data - 1, 1) ? (uint64_t)(end - data) : 0;
    return error ? error : phl_return(job, &allowed, sizeof allowed);
}

struct state {
    char bytes[SLIP_STATE_SIZE];
};

static const phl_operand operands[] = {{"in", PHL_READ, NULL}, {"out", PHL_WRITE, NULL}};

PHL_PLUGIN("slip", PHL_KERNEL(overrun, PHL_STATE(bool)), PHL_KERNEL(lend_to_write),
           PHL_KERNEL(lend_to_read), PHL_KERNEL(lend_halves),
           PHL_KERNEL(claim_and_overrun, PHL_STATE(bool)),
           PHL_KERNEL(overcopy, PHL_OPERANDS(operands)), PHL_KERNEL(take),
           PHL_KERNEL(overrun_state, PHL_STATE(struct state)),
           PHL_KERNEL(rest, PHL_STATE(struct state), PHL_CLEANUP(overrun_state_late)),
           PHL_LOOP(overmap), PHL_KERNEL(measure));
