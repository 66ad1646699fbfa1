#include "daemon/trusted/std.h"

#include "daemon/runtime/builtin/bulk.h"
#include "daemon/runtime/builtin/copy.h"
#include "daemon/runtime/job/violation.h"
#include "daemon/runtime/value/contents.h"

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

struct duration {
    uint32_t ms;
};

struct failure {
    char message[1024];
};

struct addition {
    char text[2048];
};

struct appending {
    int code;
    bool has_begun;
};

static struct job *job_in(phl_job *job)
{
    return container_of(job, struct job, abi);
}

static phl_step noop(phl_job *job)
{
    (void)job;
    return PHL_DONE;
}

static phl_step sleep(phl_job *job)
{
    const struct duration *duration = phl_args(job);
    bool *has_slept = phl_state(job);
    if (*has_slept || phl_canceled(job))
        return PHL_DONE;
    phl_outcome timer;
    int code = phl_timer_new(job, PHL_MS(duration->ms), &timer);
    if (code)
        return phl_fail(job, code, "there is no room for a timer");
    *has_slept = true;
    return phl_await(job, timer);
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * PHL_MS(1000) + time.tv_nsec;
}

/* It yields after each millisecond, since any user may ask for any duration. */
static phl_step spin(phl_job *job)
{
    const struct duration *duration = phl_args(job);
    int64_t *spun = phl_state(job);
    int64_t done = *spun / PHL_MS(1);
    if (done < duration->ms && !phl_canceled(job)) {
        phl_progress(job, (uint64_t)done, duration->ms);
        int64_t start = now() - *spun;
        while ((*spun = now() - start) < PHL_MS(done + 1))
            continue;
    }
    if (*spun < PHL_MS(duration->ms))
        return phl_canceled(job) ? PHL_DONE : PHL_YIELD;
    phl_progress(job, duration->ms, duration->ms);
    return PHL_DONE;
}

static phl_step fail(phl_job *job)
{
    const char *message = ((const struct failure *)phl_args(job))->message;
    return phl_fail(job, EIO, "%s", *message ? message : "it was asked to fail");
}

static phl_step cannot_resize(phl_job *job, int code, size_t size)
{
    return phl_fail(job, code, "cannot make the value %zu bytes long: %s", size,
                    code == -ENOSPC  ? "the store is full"
                    : code == -EPERM ? "its size is fixed"
                                     : "the job does not hold it");
}

static size_t size_with_text(phl_job *job)
{
    return phl_size(job, 0) + strlen(((const struct addition *)phl_args(job))->text);
}

static void add_text(struct job *job)
{
    struct appending *appending = job_state_block(job);
    struct buffer *buffer = job_buffers(job);
    size_t old_size = buffer_size(buffer);
    size_t size = size_with_text(&job->abi);
    appending->code = error_into_code(buffer_resize(buffer, size));
    if (!appending->code)
        buffer_write(buffer, old_size, job_args(job), size - old_size);
}

static phl_step append(phl_job *job)
{
    struct appending *appending = phl_state(job);
    if (!appending->has_begun) {
        appending->has_begun = true;
        job_check_buffer(job_in(job), 0);
        size_t cost = buffer_resize_cost(job_buffers(job_in(job)), size_with_text(job));
        if (!bulk_do(job_in(job), cost, add_text))
            return PHL_WAIT;
    }
    return appending->code ? cannot_resize(job, appending->code, size_with_text(job)) : PHL_DONE;
}

static phl_step copy(phl_job *job)
{
    const struct copy *state = phl_state(job);
    if (!state->has_begun) {
        if (!phl_data(job, 0))
            return phl_fail(job, ENODATA, "the job has no data to copy");
        job_check_buffer(job_in(job), 1);
    }
    phl_step step = copy_step(job_in(job));
    return step == PHL_ERROR ? cannot_resize(job, error_into_code(state->error), phl_size(job, 0))
                             : step;
}

static const phl_field duration_fields[] = {PHL_FIELD(struct duration, ms, PHL_UINT)};
static const phl_field failure_fields[] = {PHL_FIELD(struct failure, message, PHL_TEXT)};
static const phl_field addition_fields[] = {PHL_FIELD(struct addition, text, PHL_TEXT)};
static const phl_operand append_operands[] = {{"value", PHL_WRITE, NULL}};
static const phl_operand copy_operands[] = {{"from", PHL_READ, NULL}, {"to", PHL_OVERWRITE, NULL}};

/* PHL_PLUGIN defines `phl_plugin`, but this descriptor is linked and not looked up by dlsym(). */
#define phl_plugin std_descriptor
PHL_PLUGIN("std", PHL_KERNEL(noop, PHL_SUMMARY("Do nothing")),
           PHL_KERNEL(sleep, PHL_SUMMARY("Wait for a time, and hold no worker"), PHL_STATE(bool),
                      PHL_FIELDS(struct duration, duration_fields)),
           PHL_KERNEL(spin, PHL_SUMMARY("Keep a worker busy for a time"), PHL_STATE(int64_t),
                      PHL_FIELDS(struct duration, duration_fields)),
           PHL_KERNEL(fail, PHL_SUMMARY("Fail with a message"),
                      PHL_FIELDS(struct failure, failure_fields)),
           PHL_KERNEL(append, PHL_SUMMARY("Add text to the end of a value"),
                      PHL_STATE(struct appending), PHL_FIELDS(struct addition, addition_fields),
                      PHL_OPERANDS(append_operands)),
           PHL_KERNEL(copy, PHL_SUMMARY("Replace one value's bytes with another's"),
                      PHL_STATE(struct copy), PHL_OPERANDS(copy_operands)));
static_assert(PHL_LENGTH_(phl_kernels_) == STD_KERNELS, "the daemon has room for that many");
