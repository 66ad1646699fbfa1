#include "examples/devices/axpy.h"
#include "examples/devices/cuda/work.cuh"

enum {
    BLOCK = 256,
};

struct axpy_state {
    cuda_work work;
    void *y;
};

static __global__ void axpy_on_device(float a, const float *x, float *y, size_t count)
{
    const size_t i = size_t{blockIdx.x} * BLOCK + threadIdx.x;
    if (i < count)
        y[i] += a * x[i];
}

static void enqueue(axpy_state *state, phl_job *job)
{
    cuda_work *work = &state->work;
    float a = static_cast<const axpy_args *>(phl_args(job))->a;
    size_t count = phl_size(job, AXPY_Y) / sizeof(float);
    void *x = cuda_upload(work, job, AXPY_X);
    state->y = cuda_upload(work, job, AXPY_Y);
    void *args[] = {&a, &x, &state->y, &count};
    const dim3 blocks((count + BLOCK - 1) / BLOCK);
    if (count > 0 && work->error == cudaSuccess)
        cuda_check(work, cudaLaunchKernel(axpy_on_device, blocks, BLOCK, args, 0, work->stream),
                   "cannot launch axpy");
}

static phl_step axpy(phl_job *job)
{
    auto *state = static_cast<axpy_state *>(phl_state(job));
    if (!axpy_fits(job))
        return axpy_refuse(job);
    if (cuda_begin(&state->work))
        enqueue(state, job);
    if (cuda_is_busy(&state->work, job))
        return phl_await(job, state->work.ended);
    cuda_download(&state->work, state->y, job, AXPY_Y);
    return cuda_end(&state->work, job);
}

PHL_PLUGIN("cuda", PHL_KERNEL(axpy, AXPY_PARTS, PHL_STATE(axpy_state), PHL_FLAGS(PHL_BLOCKING)));
