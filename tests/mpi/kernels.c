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

static const phl_operand rows_operands[] = {{"tile", PHL_READ, "matrix"}, {"out", PHL_WRITE, NULL}};

PHL_PLUGIN("test", PHL_KERNEL(blend), PHL_KERNEL(rows, PHL_OPERANDS(rows_operands)));
