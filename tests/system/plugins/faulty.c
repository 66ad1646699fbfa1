/* A plugin that must not load. Each build overrides one of these defaults. */
#include <phalanstery/plugin.h>

#include <errno.h>
#include <stdio.h>

#ifndef SYMBOL
#define SYMBOL phl_plugin
#endif
#ifndef ABI
#define ABI PHL_PLUGIN_ABI
#endif
#ifndef API_GROWTH
#define API_GROWTH 0
#endif
#ifndef NAME
#define NAME "versioned"
#endif
#ifndef INIT_RESULT
#define INIT_RESULT 0
#endif
#ifndef STATE_SIZE
#define STATE_SIZE 0
#endif
#ifndef STATE_ALIGNMENT
#define STATE_ALIGNMENT 0
#endif
#ifndef FIELD_TYPE
#define FIELD_TYPE PHL_TEXT
#endif
#ifndef RIGHT
#define RIGHT PHL_READ
#endif
#ifndef STEP
#define STEP step
#endif

phl_step defined_nowhere(phl_job *job);

static int init(void)
{
    return INIT_RESULT;
}

static void fini(void)
{
    fputs("fini of a faulty plugin\n", stderr);
}

phl_step step(phl_job *job)
{
    (void)job;
    return PHL_DONE;
}

static const phl_field fields[] = {{"field", 0, 6, FIELD_TYPE}};
static const phl_operand operands[] = {{"left", RIGHT, NULL}, {"right", RIGHT, NULL}};

static const phl_kernel_def kernel = {
    .name = "edition",
    .step = STEP,
    .state_size = STATE_SIZE,
    .state_alignment = STATE_ALIGNMENT,
    PHL_FIELDS(char[6], fields),
    PHL_OPERANDS(operands),
};

__attribute__((visibility("default"))) const phl_plugin_def SYMBOL = {
    .abi = ABI,
    .size = sizeof(phl_plugin_def),
    .api_size = sizeof(struct phl_api) + API_GROWTH,
    .name = NAME,
    .init = init,
    .fini = fini,
    .kernels = &kernel,
    .kernel_size = sizeof kernel,
    .kernel_count = 1,
    .field_size = sizeof *fields,
    .operand_size = sizeof *operands,
};
