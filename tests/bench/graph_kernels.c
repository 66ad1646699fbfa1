/* The kernels of `graph`. Operands are declared one for one, so each count has its own kernel. */
#include "tests/bench/graph.h"

#include <phalanstery/plugin.h>

static const phl_field fields[] = {
    PHL_FIELD(struct burn_args, seed, PHL_UINT),
    PHL_FIELD(struct burn_args, grain, PHL_UINT),
};

#define INPUT(number)                                                                              \
    {                                                                                              \
        "in" #number, PHL_READ, GRAPH_CELL_TYPE                                                    \
    }

static const phl_operand operands[GRAPH_MAX_ACCESSES] = {
    {"out", PHL_WRITE, GRAPH_CELL_TYPE},
    INPUT(1),
    INPUT(2),
    INPUT(3),
    INPUT(4),
    INPUT(5),
    INPUT(6),
    INPUT(7),
    INPUT(8),
    INPUT(9),
    INPUT(10),
    INPUT(11),
    INPUT(12),
    INPUT(13),
    INPUT(14),
    INPUT(15),
    INPUT(16),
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

#define UPDATE(count)                                                                              \
    {                                                                                              \
        .name = "update" #count, .step = update, PHL_FIELDS(struct burn_args, fields),             \
        .operands = operands, .operand_count = (count)                                             \
    }

PHL_PLUGIN("graph", UPDATE(1), UPDATE(2), UPDATE(3), UPDATE(4), UPDATE(5), UPDATE(6), UPDATE(7),
           UPDATE(8), UPDATE(9), UPDATE(10), UPDATE(11), UPDATE(12), UPDATE(13), UPDATE(14),
           UPDATE(15), UPDATE(16), UPDATE(17));
