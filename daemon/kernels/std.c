#include "daemon/kernels/std.h"

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#define SLICE PHL_MS(100)

struct duration {
    uint32_t ms;
};

struct failure {
    char message[1024];
};

struct addition {
    char text[2048];
};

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
    int error = phl_timer_new(job, PHL_MS(duration->ms), &timer);
    if (error)
        return phl_fail(job, error, "there is no room for a timer");
    *has_slept = true;
    return phl_await(job, timer);
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * PHL_MS(1000) + time.tv_nsec;
}

/* It yields now and then, since any user may ask for any length. */
static phl_step spin(phl_job *job)
{
    const struct duration *duration = phl_args(job);
    int64_t *spun = phl_state(job);
    int64_t start = now() - *spun;
    int64_t slice_end = *spun + SLICE;
    while (*spun < PHL_MS(duration->ms) && *spun < slice_end && !phl_canceled(job)) {
        int64_t done = *spun / PHL_MS(1);
        phl_progress(job, (uint64_t)done, duration->ms);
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

static phl_step cannot_resize(phl_job *job, int error, size_t size)
{
    return phl_fail(job, error, "cannot make the value %zu bytes long: %s", size,
                    error == -ENOSPC  ? "the store is full"
                    : error == -EPERM ? "its size is fixed"
                                      : "the job does not hold it");
}

static phl_step append(phl_job *job)
{
    const char *text = ((const struct addition *)phl_args(job))->text;
    size_t old_size = phl_size(job, 0);
    size_t size = old_size + strlen(text);
    int error = phl_resize(job, 0, size);
    if (error)
        return cannot_resize(job, error, size);
    memcpy((char *)phl_data(job, 0) + old_size, text, size - old_size);
    return PHL_DONE;
}

/* Where a byte of a buffer is, with its rows counted end to end, and how many follow in that row.
 */
static char *locate(phl_job *job, size_t buffer, size_t offset, size_t *run)
{
    size_t row_size = phl_size(job, buffer) / phl_rows(job, buffer);
    *run = row_size - offset % row_size;
    return (char *)phl_data(job, buffer) + offset / row_size * phl_stride(job, buffer) +
           offset % row_size;
}

static phl_step copy(phl_job *job)
{
    if (!phl_data(job, 0))
        return phl_fail(job, ENODATA, "the job has no data to copy");
    size_t size = phl_size(job, 0);
    int error = phl_resize(job, 1, size);
    if (error)
        return cannot_resize(job, error, size);
    for (size_t offset = 0, run; offset < size; offset += run) {
        size_t room;
        const char *from = locate(job, 0, offset, &run);
        char *to = locate(job, 1, offset, &room);
        run = run < room ? run : room;
        memcpy(to, from, run);
    }
    return PHL_DONE;
}

static const phl_field duration_fields[] = {PHL_FIELD(struct duration, ms, PHL_UINT)};
static const phl_field failure_fields[] = {PHL_FIELD(struct failure, message, PHL_TEXT)};
static const phl_field addition_fields[] = {PHL_FIELD(struct addition, text, PHL_TEXT)};
static const phl_operand append_operands[] = {{"value", PHL_WRITE, NULL}};
static const phl_operand copy_operands[] = {{"from", PHL_READ, NULL}, {"to", PHL_OVERWRITE, NULL}};

/* The daemon does not look for this descriptor by its name. */
#define phl_plugin std_descriptor
PHL_PLUGIN("std", PHL_KERNEL(noop, PHL_SUMMARY("Do nothing")),
           PHL_KERNEL(sleep, PHL_SUMMARY("Wait for a time, and hold no worker"), PHL_STATE(bool),
                      PHL_FIELDS(struct duration, duration_fields)),
           PHL_KERNEL(spin, PHL_SUMMARY("Keep a worker busy for a time"), PHL_STATE(int64_t),
                      PHL_FIELDS(struct duration, duration_fields)),
           PHL_KERNEL(fail, PHL_SUMMARY("Fail with a message"),
                      PHL_FIELDS(struct failure, failure_fields)),
           PHL_KERNEL(append, PHL_SUMMARY("Add text to the end of a value"),
                      PHL_FIELDS(struct addition, addition_fields), PHL_OPERANDS(append_operands)),
           PHL_KERNEL(copy, PHL_SUMMARY("Replace one value's bytes with another's"),
                      PHL_OPERANDS(copy_operands)));
static_assert(PHL_LENGTH_(phl_kernels_) == STD_KERNELS, "the daemon has room for that many");
