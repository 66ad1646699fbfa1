#include "daemon/runtime/loop/loop.h"

#include "daemon/runtime/loop/kinds.h"
#include "daemon/runtime/loop/operand.h"
#include "daemon/runtime/loop/pass.h"
#include "proto/sized.h"

#include <errno.h>

static run_stage *const first_stages[] = {
    [PHL_FOR_] = for_begin,
    [PHL_MAP_] = map_begin,
    [PHL_REDUCE_] = reduce_begin,
    [PHL_FILTER_] = filter_begin,
};

/* Waits for each buffer without rows, since it may be lazy. For any other the wait is empty. */
static phl_step await_operands(struct run *run, phl_job *job)
{
    while (run->awaited_operands < run->operand_count) {
        size_t index = run->awaited_operands++;
        if (phl_rows(job, index) == 0)
            return phl_await_buffer(job, index);
    }
    run->stage = first_stages[run->loop->kind];
    return operands_read(run, job);
}

static phl_step run_init(struct run *run, phl_job *job, const phl_loop *given, uint64_t flags)
{
    const phl_loop *loop = &run->known_loop;
    int code = sized_copy_spec(SIZED_TYPE(phl_loop), &run->known_loop, given);
    if (code < 0)
        return phl_fail(job, EPROTO, "the phl_loop %s", sized_why(code));
    if (loop->kind < PHL_FOR_ || loop->kind > PHL_FILTER_)
        return phl_fail(job, EPROTO, "this daemon does not know that kind of loop");
    size_t fewest = loop->kind == PHL_FOR_ ? 1 : 2;
    run->operand_count = phl_buffer_count(job);
    if (run->operand_count < fewest || run->operand_count > RUN_OPERANDS)
        return phl_fail(job, EINVAL, "this kind of loop has from %zu to %d operands, not %zu",
                        fewest, RUN_OPERANDS, run->operand_count);
    run->loop = loop;
    run->args = phl_args(job);
    run->args_size = phl_args_size(job);
    run->forbids_helpers = flags & PHL_BLOCKING; /* helpers would block workers */
    atomic_init(&run->failed_at, SIZE_MAX);
    run->failure_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    run->stage = await_operands;
    return PHL_DONE;
}

phl_step loop_step(phl_job *job, const phl_loop *loop, uint64_t flags)
{
    if (!loop)
        return pass_help(job);
    struct run *run = phl_state(job);
    phl_step step = run->loop ? PHL_DONE : run_init(run, job, loop, flags);
    /* A cancel ends a wait for the helpers, so no stage may follow one. */
    while (step == PHL_DONE && run->stage)
        step = phl_canceled(job) ? PHL_CANCELED : run->stage(run, job);
    return step;
}

size_t loop_state_size(size_t declared)
{
    if (declared == PHL_HELPER_STATE_)
        return sizeof(size_t);
    return declared == PHL_LOOP_STATE_ ? sizeof(struct run) : declared;
}
