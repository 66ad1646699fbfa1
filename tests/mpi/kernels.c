#include "tests/mpi/blend.h"

#include <phalanstery/plugin.h>

#include <errno.h>
#include <inttypes.h>

/* Hashes what it may read, returns the hash, and fills what it writes from it. */
static phl_step blend(phl_job *job)
{
    const struct recipe *args = phl_args(job);
    if (args->code == -ECANCELED)
        return PHL_CANCELED;
    if (args->code)
        return phl_fail(job, args->code, "seed %" PRIu64, args->seed);
    size_t count = phl_buffer_count(job);
    uint64_t hash = args->seed;
    for (size_t i = 0; i + (args->writes == PHL_OVERWRITE) < count; i++)
        hash = blend_in(hash, phl_data(job, i), phl_size(job, i) / sizeof hash);
    if (args->writes) {
        int error = phl_resize(job, count - 1, blend_count(hash) * sizeof hash);
        if (error)
            return phl_fail(job, error, "cannot resize");
        blend_out(hash, phl_data(job, count - 1));
    }
    return phl_return(job, &hash, sizeof hash);
}

static phl_step rows(phl_job *job)
{
    uint64_t count = phl_rows(job, 0);
    return phl_return(job, &count, sizeof count);
}

/* Returns a hash of its first buffer's rows, or 0 if there is no data. */
static phl_step digest(phl_job *job)
{
    const unsigned char *bytes = phl_data(job, 0);
    size_t count = bytes ? phl_rows(job, 0) : 0;
    uint64_t hash = bytes ? blend_word(0, count) : 0;
    for (size_t row = 0; row < count; row++)
        for (size_t i = 0; i < phl_size(job, 0) / count; i++)
            hash = blend_word(hash, bytes[row * phl_stride(job, 0) + i]);
    return phl_return(job, &hash, sizeof hash);
}

/* Lends its first buffer to a plain reader, which is judged by the epoch. */
static phl_step lend(phl_job *job)
{
    phl_kernel child = phl_kernel_named(job, "digest");
    int error = phl_spawn(job, PHL_JOB(child, PHL_ACCESS(phl_read(phl_held(0)))), NULL);
    return error < 0 ? phl_fail(job, error, "cannot lend") : PHL_DONE;
}

static const phl_operand rows_operands[] = {{"tile", PHL_READ, "matrix"}, {"out", PHL_WRITE, NULL}};

PHL_PLUGIN("test", PHL_KERNEL(blend), PHL_KERNEL(digest), PHL_KERNEL(lend),
           PHL_KERNEL(rows, PHL_OPERANDS(rows_operands)));
