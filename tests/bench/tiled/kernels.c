/* One kernel for all the steps. Its arguments are the kind of step and the width of a tile. */
#include "tests/bench/tiled/step.h"

#include <phalanstery/plugin.h>

static phl_step step(phl_job *job)
{
    const int *args = phl_args(job);
    double *tiles[STEP_MAX_TILES];
    for (unsigned i = 0; i < step_tile_count(args[0]); i++)
        tiles[i] = phl_data(job, i);
    step_apply(args[0], args[1], tiles);
    return PHL_DONE;
}

PHL_PLUGIN_WITH_HOOKS("tiled", step_use_one_thread, NULL, PHL_KERNEL(step));
