/* A plugin whose structs are all larger than this version's. */
#include "tests/compat/later.h"

#include <phalanstery/parallel.h>

/* Has a child, with a spec as the arguments say, write the job's value. */
static phl_step spawn(phl_job *job)
{
    const struct oddities *odd = phl_args(job);
    phl_access access = {phl_held(0), PHL_WRITE, odd->reserved_in_access};
    LATER(phl_job_spec)
    spec = {*PHL_JOB(phl_kernel_named(job, "loop"), PHL_ACCESS_AT(&access, 1),
                     PHL_TIMEOUT(odd->timeout)),
            odd->later};
    spec.known.size = sizeof spec;
    spec.known.reserved = odd->reserved;
    (void)phl_spawn(job, &spec.known, NULL);
    return PHL_DONE;
}

static int increment(phl_chunk *chunk, void *in, void *out, size_t count)
{
    (void)chunk, (void)out;
    for (size_t i = 0; i < count; i++)
        ((char *)in)[i]++;
    return 0;
}

static phl_step loop(phl_job *job)
{
    static uint64_t cost;
    const struct oddities *odd = phl_args_size(job) ? phl_args(job) : &(struct oddities){0};
    LATER(phl_loop)
    grown = {{sizeof grown, PHL_FOR_, increment, NULL, 1, 1, 1, 1, "helper", &cost}, odd->later};
    return job->api->loop(job, &grown.known);
}

static phl_step help(phl_job *job)
{
    return job->api->loop(job, NULL);
}

static const LATER(phl_field) fields[] = {
    {PHL_FIELD(struct oddities, later, PHL_UINT), 0},
    {PHL_FIELD(struct oddities, timeout, PHL_INT), MARK(IN_FIELD)},
};

static const LATER(phl_operand) operands[] = {
    {{"value", PHL_WRITE, NULL}, 0},
    {{"other", PHL_READ, "tag"}, MARK(IN_OPERAND)},
};

static const LATER(phl_kernel_def) kernels[] = {
    {{.name = "loop", .step = loop, .state_size = PHL_LOOP_STATE_}, 0},
    {{.name = "helper", .step = help, .state_size = PHL_HELPER_STATE_}, 0},
    {{.name = "spawn",
      .step = spawn,
      .fields = &fields[0].known,
      .field_count = 2,
      .args_size = sizeof(struct oddities),
      .operands = &operands[0].known,
      .operand_count = 2},
     MARK(IN_KERNEL_DEF)},
};

__attribute__((visibility("default"))) const LATER(phl_plugin_def) phl_plugin = {
    {.abi = PHL_PLUGIN_ABI,
     .size = sizeof phl_plugin,
     .api_size = sizeof(struct phl_api),
     .name = "later",
     .kernels = &kernels[0].known,
     .kernel_size = sizeof *kernels,
     .kernel_count = 3,
     .field_size = sizeof *fields,
     .operand_size = sizeof *operands},
    MARK(IN_PLUGIN_DEF),
};
