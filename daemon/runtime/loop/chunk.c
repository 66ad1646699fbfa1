#include "daemon/runtime/loop/chunk.h"

#include <errno.h>
#include <stdio.h>

struct chunk {
    phl_chunk abi;
    struct run *run;
};

static struct run *run_of(phl_chunk *chunk)
{
    return ((struct chunk *)chunk)->run;
}

static bool has_failed_by(struct run *run, size_t first)
{
    return atomic_load_explicit(&run->failed_at, memory_order_relaxed) <= first;
}

__attribute__((format(printf, 4, 0))) static int
record_failure(struct run *run, size_t first, int code, const char *format, va_list values)
{
    code = code > 0 ? -code : code < 0 ? code : -EIO;
    pthread_mutex_lock(&run->failure_lock);
    if (!has_failed_by(run, first)) {
        atomic_store_explicit(&run->failed_at, first, memory_order_relaxed);
        run->code = code;
        (void)vsnprintf(run->message, sizeof run->message, format, values);
    }
    pthread_mutex_unlock(&run->failure_lock);
    return code;
}

int run_fail(struct run *run, size_t first, int code, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    code = record_failure(run, first, code, format, values);
    va_end(values);
    return code;
}

phl_step run_report(struct run *run, phl_job *job)
{
    return run->code == -ECANCELED ? PHL_CANCELED : phl_fail(job, run->code, "%s", run->message);
}

/* What the plugin's function may call */

__attribute__((format(printf, 3, 0))) static int chunk_fail(phl_chunk *chunk, int code,
                                                            const char *format, va_list values)
{
    return record_failure(run_of(chunk), chunk->first, code, format, values);
}

static int chunk_stopping(phl_chunk *chunk)
{
    return has_failed_by(run_of(chunk), chunk->first) || phl_canceled(chunk->job);
}

static const struct operand *operand_with_data(phl_chunk *chunk, size_t index)
{
    struct run *run = run_of(chunk);
    if (index < run->operand_count && run->operands[index].data)
        return &run->operands[index];
    phl_chunk_fail(chunk, ENODATA, "the loop has no data in access %zu", index);
    return NULL;
}

static void *chunk_slice(phl_chunk *chunk, size_t index, size_t size, size_t alignment)
{
    const struct operand *operand = operand_with_data(chunk, index);
    if (!operand)
        return NULL;
    size_t row_size = operand->size / operand->rows;
    if (size == 0 || row_size % size != 0 || operand->size / size != chunk->total)
        phl_chunk_fail(chunk, EINVAL, "access %zu has %zu bytes, and not %zu elements of %zu",
                       index, operand->size, chunk->total, size);
    else if (!operand_is_aligned(operand, alignment))
        phl_chunk_fail(chunk, EINVAL, "access %zu is not aligned to %zu bytes", index, alignment);
    else
        return operand_element(operand, chunk->first, size);
    return NULL;
}

static void *chunk_whole(phl_chunk *chunk, size_t index, size_t *size)
{
    const struct operand *operand = operand_with_data(chunk, index);
    if (operand && operand->rows > 1) {
        phl_chunk_fail(chunk, EINVAL, "access %zu is a tile, and the loop needs it in one piece",
                       index);
        operand = NULL;
    }
    if (size)
        *size = operand ? operand->size : 0;
    return operand ? operand->data : NULL;
}

static const struct phl_chunk_api chunk_api = {chunk_fail, chunk_stopping, chunk_slice,
                                               chunk_whole};

/* Calling the plugin's function */

size_t chunk_length(const struct run *run, size_t first, size_t end)
{
    size_t length = end - first;
    for (size_t i = 0; run->has_rows && i < run->operand_count; i++) {
        size_t row = run->operands[i].row_length;
        if (row)
            length = smaller(length, row - first % row);
    }
    return length;
}

bool chunk_call(struct run *run, phl_job *job, phl_loop_function *function, size_t first, void *in,
                void *out, size_t count)
{
    struct chunk chunk = {{run->args, run->args_size, first, run->total, job, &chunk_api}, run};
    int code = function(&chunk.abi, in, out, count);
    /* The function may have left its work undone, also if only this helper was canceled. */
    if (phl_canceled(job))
        run_fail(run, first, ECANCELED, "canceled");
    else if (code < 0)
        run_fail(run, first, code, "the loop's function returned the error %d", code);
    else if (code > 0)
        run_fail(run, first, EINVAL, "the loop's function returned %d, not 0 or a negative errno",
                 code);
    return !has_failed_by(run, first);
}

bool chunk_process(struct run *run, phl_job *job, size_t first, void *out, size_t count)
{
    const struct operand *in = &run->operands[RUN_IN];
    return chunk_call(run, job, run->loop->call, first,
                      in->data ? operand_element(in, first, run->loop->in_size) : NULL, out, count);
}
