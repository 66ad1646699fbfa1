/* The calls of the CUDA runtime that the helper makes, on the CPU's memory, and kernels on top. */
#include "examples/devices/cuda/work.cuh"
#include "tests/devices/fake_cuda.h"

#include <string.h>

/* The tests let one step at a time use these. */
static fake_script script;
static fake_census counts;
static cudaError_t stuck, last_error;
static cudaStreamCallback_t held_callback;
static void *held_argument;

/* The runtime */

static void hang()
{
    for (;;)
        pause();
}

static cudaError_t status_of(fake_call call)
{
    const cudaError_t status = stuck ? stuck : static_cast<cudaError_t>(script.errors[call]);
    if (!stuck && status && status == script.sticky) {
        stuck = status;
        if (script.hangs_at_exit && atexit(hang) != 0)
            abort();
    }
    return status;
}

static cudaError_t allocate(void **memory, size_t size)
{
    if (const cudaError_t status = status_of(FAKE_ALLOCATE))
        return status;
    *memory = malloc(size);
    counts.memories++;
    return cudaSuccess;
}

static cudaError_t deallocate(void *memory)
{
    free(memory);
    counts.memories--;
    return status_of(FAKE_FREE);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

cudaError_t cudaGetDevice(int *device)
{
    *device = 1;
    return stuck;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device)
{
    if (attribute != cudaDevAttrMemoryPoolsSupported || device != 1 ||
        script.pools == FAKE_POOLS_UNKNOWN)
        return last_error = cudaErrorInvalidValue;
    *value = script.pools == FAKE_POOLS;
    return stuck;
}

cudaError_t cudaGetLastError()
{
    const cudaError_t status = last_error;
    last_error = cudaSuccess;
    return stuck ? stuck : status;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned)
{
    if (const cudaError_t status = status_of(FAKE_CREATE))
        return status;
    *stream = reinterpret_cast<cudaStream_t>(&counts);
    counts.streams++;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t)
{
    counts.streams--;
    return status_of(FAKE_DESTROY);
}

cudaError_t cudaStreamSynchronize(cudaStream_t)
{
    return status_of(FAKE_SYNCHRONIZE);
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void *argument, unsigned)
{
    if (const cudaError_t status = status_of(FAKE_CALLBACK))
        return status;
    if (script.holds) {
        held_callback = callback;
        held_argument = argument;
    } else {
        callback(stream, cudaSuccess, argument);
    }
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t size)
{
    counts.plain_calls++;
    return allocate(memory, size);
}

cudaError_t cudaFree(void *memory)
{
    counts.plain_calls++;
    return deallocate(memory);
}

cudaError_t cudaMallocAsync(void **memory, size_t size, cudaStream_t)
{
    counts.async_calls++;
    return script.pools == FAKE_POOLS ? allocate(memory, size) : cudaErrorNotSupported;
}

cudaError_t cudaFreeAsync(void *memory, cudaStream_t)
{
    counts.async_calls++;
    return script.pools == FAKE_POOLS ? deallocate(memory) : cudaErrorNotSupported;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t)
{
    const cudaError_t status =
        status_of(kind == cudaMemcpyHostToDevice ? FAKE_UPLOAD : FAKE_DOWNLOAD);
    if (!status)
        memcpy(to, from, size);
    return status;
}

cudaError_t cudaMemcpy2DAsync(void *, size_t, const void *, size_t, size_t, size_t, cudaMemcpyKind,
                              cudaStream_t)
{
    return cudaErrorNotSupported;
}

const char *cudaGetErrorName(cudaError_t status)
{
    static thread_local char name[32];
    snprintf(name, sizeof name, "cudaError%d", status);
    return name;
}

const char *cudaGetErrorString(cudaError_t)
{
    return "a fake error";
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* The kernels */

struct increment_state {
    cuda_work work;
    char *bytes;
};

static cudaError_t launch(char *bytes, size_t size)
{
    if (const cudaError_t status = status_of(FAKE_LAUNCH))
        return status;
    for (size_t i = 0; bytes && i < size; i++)
        bytes[i]++;
    return cudaGetLastError();
}

static phl_step increment(phl_job *job)
{
    auto *state = static_cast<increment_state *>(phl_state(job));
    cuda_work *work = &state->work;
    if (!work->begun)
        script = *static_cast<const fake_script *>(phl_args(job));
    if (cuda_begin(work)) {
        state->bytes = static_cast<char *>(cuda_upload(work, job, 0));
        if (work->error == cudaSuccess)
            cuda_check(work, launch(state->bytes, phl_size(job, 0)), "cannot launch");
    }
    if (cuda_is_busy(work, job))
        return phl_await(job, work->ended);
    cuda_download(work, state->bytes, job, 0);
    return cuda_end(work, job);
}

static phl_step release(phl_job *)
{
    held_callback(nullptr, cudaSuccess, held_argument);
    return PHL_DONE;
}

static phl_step census(phl_job *job)
{
    counts.pid = getpid();
    return phl_return(job, &counts, sizeof counts);
}

/* Runs "increment" as a child. */
static phl_step parent(phl_job *job)
{
    const phl_access access = phl_write(phl_held(0));
    phl_job_spec spec = {};
    spec.size = sizeof spec;
    spec.kernel = phl_kernel_named(job, "increment");
    spec.args = phl_args(job);
    spec.args_size = phl_args_size(job);
    spec.accesses = &access;
    spec.access_count = 1;
    phl_spawn(job, &spec, nullptr);
    return PHL_DONE;
}

PHL_PLUGIN("fake", PHL_KERNEL(increment, PHL_STATE(increment_state), PHL_FLAGS(PHL_BLOCKING)),
           PHL_KERNEL(release), PHL_KERNEL(census), PHL_KERNEL(parent));
