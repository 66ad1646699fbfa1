#include "examples/devices/axpy.h"
#include "examples/devices/opencl/work.h"

static struct opencl_program program = {.source = AXPY_IN_OPENCL};

static phl_step axpy(phl_job *job)
{
    struct opencl_work *work = phl_state(job);
    if (!axpy_fits(job))
        return axpy_refuse(job);
    if (opencl_begin(work)) {
        const struct axpy_args *args = phl_args(job);
        cl_mem x = opencl_upload(work, job, AXPY_X);
        cl_mem y = opencl_upload(work, job, AXPY_Y);
        opencl_launch(work, &program, "axpy", phl_size(job, AXPY_Y) / sizeof(float),
                      OPENCL_ARGS({&args->a, sizeof(float)}, OPENCL_MEMORY(x), OPENCL_MEMORY(y)));
        opencl_download(work, y, job, AXPY_Y);
    }
    return opencl_await(work, job);
}

/* Blocking, because the first job opens the device and compiles the program. */
PHL_PLUGIN_WITH_HOOKS("opencl", NULL, opencl_fini,
                      PHL_KERNEL(axpy, AXPY_PARTS, PHL_STATE(struct opencl_work),
                                 PHL_FLAGS(PHL_BLOCKING)));
