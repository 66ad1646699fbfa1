#include "daemon/runtime/loop/operand.h"

#include <errno.h>

static struct operand operand_of(phl_job *job, size_t index)
{
    struct operand operand = {
        .data = phl_data(job, index),
        .size = phl_size(job, index),
        .rows = phl_rows(job, index),
        .stride = phl_stride(job, index),
    };
    if (operand.rows <= 1 || operand.size == operand.rows * operand.stride)
        operand.rows = 1;
    return operand;
}

static void set_row_length(struct run *run, struct operand *operand, size_t count)
{
    if (operand->rows > 1 && count % operand->rows == 0) {
        operand->row_length = count / operand->rows;
        run->has_rows = true;
    }
}

static phl_step check_shape(phl_job *job, const struct operand *operand, const char *role,
                            size_t size, size_t alignment)
{
    size_t row_size = operand->size / operand->rows;
    if (row_size % size != 0)
        return phl_fail(job, EINVAL, "the %s has %s%zu bytes, and its elements have %zu each", role,
                        operand->rows > 1 ? "rows of " : "", row_size, size);
    if (!operand_is_aligned(operand, alignment))
        return phl_fail(job, EINVAL, "the %s is not aligned to %zu bytes, as its elements must be",
                        role, alignment);
    return PHL_DONE;
}

phl_step operands_read(struct run *run, phl_job *job)
{
    const phl_loop *loop = run->loop;
    struct operand *in = &run->operands[RUN_IN];
    *in = operand_of(job, RUN_IN);
    if (!in->data && loop->kind == PHL_FOR_)
        return phl_fail(job, ENODATA, "the value has no data to loop over");
    run->total = in->size / loop->in_size;
    set_row_length(run, in, run->total);
    for (size_t i = loop->kind == PHL_FOR_ ? 1 : 2; i < run->operand_count; i++) {
        run->operands[i] = operand_of(job, i);
        set_row_length(run, &run->operands[i], run->total);
    }
    return check_shape(job, in, "input", loop->in_size, loop->in_alignment);
}

static phl_step fail_allocation(phl_job *job, int code, const char *what, size_t size)
{
    return phl_fail(job, code, "cannot make %zu bytes of %s: %s", size, what,
                    code == -ENOSPC  ? "the limit \"store\" or \"total\" leaves no room"
                    : code == -EBADF ? "the job does not hold the buffer"
                                     : "the daemon is short of memory");
}

phl_step operands_make_output(struct run *run, phl_job *job, size_t count, size_t size,
                              size_t alignment)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX;
    int code = phl_resize(job, RUN_OUT, bytes);
    if (code == -EPERM)
        return phl_fail(job, ERANGE, "the output needs %zu bytes, and its size is fixed at %zu",
                        bytes, phl_size(job, RUN_OUT));
    if (code)
        return fail_allocation(job, code, "output", bytes);
    struct operand *out = &run->operands[RUN_OUT];
    *out = operand_of(job, RUN_OUT);
    set_row_length(run, out, count);
    return check_shape(job, out, "output", size, alignment);
}

phl_step operands_make_slots(struct run *run, phl_job *job, size_t block_length, size_t slot_size)
{
    run->block_length = block_length;
    run->block_count = run->total > 0 ? groups_of(run->total, block_length) : 1;
    run->slot_size = groups_of(slot_size, RUN_CACHE_LINE) * RUN_CACHE_LINE;
    size_t bytes = run->block_count * run->slot_size;
    int scratch = phl_create(job);
    int code = scratch < 0 ? scratch : phl_resize(job, (size_t)scratch, bytes);
    if (code)
        return fail_allocation(job, code, "scratch space", bytes);
    run->slots = phl_data(job, (size_t)scratch);
    return PHL_DONE;
}

size_t block_length_for(size_t total)
{
    size_t length = 1;
    while (length <= total / 256 && length / 4 <= total / length)
        length *= 2;
    return length;
}
