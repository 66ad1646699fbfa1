/* Map, and parallel-for, which is a map in place. */
#include "daemon/runtime/loop/chunk.h"
#include "daemon/runtime/loop/kinds.h"
#include "daemon/runtime/loop/operand.h"
#include "daemon/runtime/loop/pass.h"

static void map_range(struct run *run, phl_job *job, size_t first, size_t end)
{
    const phl_loop *loop = run->loop;
    for (size_t count; first < end; first += count) {
        count = chunk_length(run, first, end);
        void *out = loop->kind == PHL_MAP_
                        ? operand_element(&run->operands[RUN_OUT], first, loop->out_size)
                        : NULL;
        if (!chunk_process(run, job, first, out, count))
            return;
    }
}

phl_step for_begin(struct run *run, phl_job *job)
{
    (void)job;
    return pass_begin(run, map_range, 1, run->loop->cost, NULL);
}

phl_step map_begin(struct run *run, phl_job *job)
{
    const phl_loop *loop = run->loop;
    phl_step step = operands_make_output(run, job, run->total, loop->out_size, loop->out_alignment);
    return step == PHL_DONE ? for_begin(run, job) : step;
}
