#include "tests/mpi/ranks.h"

#include "tests/mpi/blend.h"

void cxx_scene()
{
    phl_value value = shared_on(1, "");
    const struct recipe args = {1, 0, 0};
    EQUAL(
        phl_mpi_submit(group, PHL_JOB(blend, PHL_ARGS(args), PHL_ACCESS(phl_read(value))), nullptr),
        1);
    OK(phl_mpi_finish(group));
}
