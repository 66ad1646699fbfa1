#include "daemon/runtime/builtin/copy.h"

#include "daemon/runtime/builtin/bulk.h"
#include "daemon/runtime/value/contents.h"

#include <sys/param.h>

/* A step goes by bytes and not by the clock, so the debug scheduler's order repeats. */
enum {
    STEP_BYTES = 512 << 10,
};

static void resize_target(struct job *job)
{
    struct copy *copy = job_state_block(job);
    struct buffer *buffers = job_buffers(job);
    copy->error = buffer_resize(&buffers[1], buffer_size(&buffers[0]));
}

static size_t bytes_in_step(const struct buffer *source, const struct buffer *target)
{
    size_t rows = MAX(buffer_region(source).rows, buffer_region(target).rows);
    if (likely(rows <= 1))
        return STEP_BYTES;
    size_t row_size = buffer_size(source) / rows;
    return STEP_BYTES * row_size / (row_size + BULK_BYTES_PER_ROW);
}

phl_step copy_step(struct job *job)
{
    struct copy *copy = job_state_block(job);
    struct buffer *source = &job_buffers(job)[0];
    struct buffer *target = &job_buffers(job)[1];
    size_t size = buffer_size(source);
    if (likely(!copy->has_begun)) {
        copy->has_begun = true;
        size_t cost = likely(size < BULK_BYTES) ? size : buffer_resize_cost(target, size);
        if (!bulk_do(job, cost, resize_target))
            return PHL_WAIT;
    } else if (outcome_state(&job->outcome) != PHL_PENDING) {
        error_unref(copy->error);
        return PHL_CANCELED;
    }
    if (copy->error)
        return PHL_ERROR;
    if (size == 0)
        return PHL_DONE;
    size_t count = MIN(size - copy->done, bytes_in_step(source, target));
    buffer_copy(source, target, copy->done, count);
    copy->done += count;
    return copy->done == size ? PHL_DONE : PHL_YIELD;
}
