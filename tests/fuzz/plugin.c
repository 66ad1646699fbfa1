/* Kernels that read their arguments as a list of calls into the kernel API. Each call is legal. */
#include "tests/fuzz/input.h"

#include <phalanstery/plugin.h>

#include <errno.h>

enum {
    OUTCOMES = 4,
    LIST_MAX = 3,
    GO_ON = -1,
};

struct progress {
    size_t done; /* bytes of the arguments */
    phl_outcome outcomes[OUTCOMES];
    phl_promise *promise;
    bool untidy; /* no cleanup hook would keep a promise */
};

/* The ends of a buffer, which is where a wrong size or stride shows. */
static void touch(phl_job *job, size_t buffer)
{
    const volatile char *data = phl_data(job, buffer);
    size_t size = phl_size(job, buffer);
    size_t rows = phl_rows(job, buffer);
    if (data && size > 0) {
        (void)data[0];
        (void)data[(rows - 1) * phl_stride(job, buffer) + size / rows - 1];
    }
}

static void spawn(phl_job *job, struct input *input, struct progress *progress, size_t slot)
{
    phl_access accesses[LIST_MAX];
    phl_outcome after[LIST_MAX];
    uint8_t shape = input_byte(input);
    size_t access_count = shape % 4;
    size_t after_count = shape / 4 % 4;
    for (size_t i = 0; i < access_count; i++) {
        uint8_t which = input_byte(input);
        phl_value value = which < 128 ? phl_held(which % 4)
                          : which < 192
                              ? phl_held_range(job, which % 4, which / 4 % 4, which / 16 % 4)
                              : phl_held_part(which % 4, which / 4 % 4);
        accesses[i] = phl_use(value, input_byte(input) % 64);
    }
    for (size_t i = 0; i < after_count; i++)
        after[i] = INPUT_PICK(input, progress->outcomes);
    const char *name = shape & 128 ? "plain" : "play";
    struct input script = input_clause(input, 31);
    phl_spawn(job,
              PHL_JOB(shape & 16 ? phl_self(job) : phl_kernel_named(job, name),
                      PHL_ARGS_AT(script.bytes, script.size), PHL_ACCESS_AT(accesses, access_count),
                      PHL_AFTER_AT(after, after_count), PHL_FLAGS(shape & 32 ? PHL_RUN_ANYWAY : 0)),
              shape & 64 ? NULL : &progress->outcomes[slot]);
}

static void keep_promise(struct progress *progress, bool well)
{
    if (progress->promise && well && !phl_promise_canceled(progress->promise))
        phl_promise_done(progress->promise, "kept", 4);
    else if (progress->promise)
        phl_promise_fail(progress->promise, EIO, "broken");
    progress->promise = NULL;
}

static void peek(phl_job *job, phl_outcome outcome)
{
    char result[PHL_RESULT_MAX];
    const char *message = phl_peek_message(job, outcome);
    phl_log(job, "%d %d %s", phl_peek(job, outcome),
            phl_peek_result(job, outcome, result, sizeof result), message ? message : "");
}

static phl_step call(phl_job *job, struct input *input, struct progress *progress)
{
    uint8_t byte = input_byte(input);
    size_t operand = byte % 4;
    phl_outcome *outcome = &progress->outcomes[operand];
    switch (byte / 4 % 24) {
    case 0:
    case 1:
        phl_resize(job, operand, input_number(input));
        break;
    case 2:
        phl_release(job, operand);
        break;
    case 3:
        phl_take(job, operand, input_byte(input) % 4);
        break;
    case 4:
        phl_create(job);
        break;
    case 5:
    case 6:
        spawn(job, input, progress, operand);
        break;
    case 7:
        *outcome = phl_dependency(job, operand);
        break;
    case 8:
        peek(job, *outcome);
        phl_progress(job, progress->done, phl_args_size(job));
        break;
    case 9:
        phl_cancel_child(job, *outcome);
        break;
    case 10:
        phl_drop(job, *outcome);
        break;
    case 11:
        if (!progress->promise && !progress->untidy)
            phl_promise_new(job, &progress->promise, outcome);
        break;
    case 12:
        keep_promise(progress, operand > 0);
        break;
    case 13:
        return phl_await_buffer(job, operand);
    case 14:
        return phl_await(job, *outcome);
    case 15:
        return phl_join(job);
    case 16:
        return PHL_YIELD;
    case 17:
        return operand ? phl_fail(job, input_byte(input), "as told") : PHL_CANCELED;
    case 20:
        phl_poll_buffer(job, operand);
        break;
    case 21:
        phl_free_handle(job, *outcome);
        break;
    case 22:
        return phl_await_any(job, progress->outcomes, operand + 1);
    case 23:
        return phl_fail_as(job, *outcome);
    default:
        return phl_return(job, input->bytes, input->size);
    }
    return GO_ON;
}

static phl_step play(phl_job *job)
{
    struct progress *progress = phl_state(job);
    struct input input = {phl_args(job), phl_args_size(job)};
    input_take(&input, progress->done);
    for (phl_step step = GO_ON;; step = call(job, &input, progress)) {
        progress->done = phl_args_size(job) - input.size;
        if (step != GO_ON)
            return step;
        for (size_t i = 0; i < phl_buffer_count(job); i++)
            touch(job, i);
        /* A canceled job may not wait for ever, and only this kernel would keep its promise. */
        if (phl_canceled(job))
            keep_promise(progress, false);
        if (input.size == 0)
            return PHL_DONE;
    }
}

/* Without a hook, its jobs can take the daemon's shorter paths. */
static phl_step plain(phl_job *job)
{
    struct progress *progress = phl_state(job);
    progress->untidy = true;
    return play(job);
}

static void tidy(phl_job *job)
{
    keep_promise(phl_state(job), false);
}

struct typed_args {
    uint8_t flag;
    char text[3];
};

static const phl_field fields[] = {
    PHL_FIELD(struct typed_args, flag, PHL_BOOL),
    PHL_FIELD(struct typed_args, text, PHL_TEXT),
};
static const phl_operand operands[] = {{"in", PHL_READ, "a"}};

static phl_step typed(phl_job *job)
{
    touch(job, 0);
    phl_log(job, "%s", ((const struct typed_args *)phl_args(job))->text);
    return PHL_DONE;
}

PHL_PLUGIN("fuzz", PHL_KERNEL(play, PHL_STATE(struct progress), PHL_CLEANUP(tidy)),
           PHL_KERNEL(plain, PHL_STATE(struct progress)),
           PHL_KERNEL(typed, PHL_FIELDS(struct typed_args, fields), PHL_OPERANDS(operands)));
