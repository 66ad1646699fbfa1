/* The kernel of `graph`. */
#include "tests/bench/graph.h"

#include <phalanstery/plugin.h>

static const phl_field fields[] = {
    PHL_FIELD(struct burn_args, seed, PHL_UINT),
    PHL_FIELD(struct burn_args, grain, PHL_UINT),
};

static const phl_operand operands[] = {
    {"out", PHL_WRITE, GRAPH_CELL_TYPE},
    {"in", PHL_READ | PHL_REPEATED, GRAPH_CELL_TYPE},
};

static phl_step update(phl_job *job)
{
    const struct burn_args *args = phl_args(job);
    uint64_t *cell = phl_data(job, 0);
    uint64_t folded = *cell;
    for (size_t i = 1, count = phl_buffer_count(job); i < count; i++)
        folded = fold(folded, *(const uint64_t *)phl_data(job, i));
    *cell = graph_update(folded, args->seed, args->grain);
    return PHL_DONE;
}

PHL_PLUGIN("graph",
           PHL_KERNEL(update, PHL_FIELDS(struct burn_args, fields), PHL_OPERANDS(operands)));
