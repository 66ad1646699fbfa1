/*
 * A job's work on a CUDA stream of its own. Copy this file into a plugin, and link that with
 * -z nodelete. phalanstery-devices(7) has the pattern. It has been compiled, and not run on a GPU.
 *
 * The store is pageable memory, so a copy may block: the kernel must be PHL_BLOCKING. The copy
 * back would wait for the whole stream, and is therefore made after the job has waited.
 * After the first error the calls that enqueue do nothing, and cuda_end() reports it.
 * If the error has made CUDA unusable in this process, cuda_end() ends the plugin's host.
 */
#ifndef CUDA_WORK_CUH
#define CUDA_WORK_CUH

#include <phalanstery/plugin.h>

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    CUDA_MAX_MEMORIES = 16,
};

/* Part of the job's state, which starts as zeros. */
struct cuda_work {
    cudaStream_t stream;
    cudaError_t error;
    const char *failure;
    bool begun;
    bool has_pools;
    bool submitted;
    bool outlasting; /* it has asked for the wait that no cancel ends */
    phl_outcome ended;
    size_t memory_count;
    void *memories[CUDA_MAX_MEMORIES];
};

/*
 * The errors of which driver_types.h in CUDA 13.0 says that the process must be terminated and
 * relaunched. Those that older headers lack are given by number.
 */
static inline bool cuda_is_fatal(cudaError_t status)
{
    switch (static_cast<int>(status)) {
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case 226: /* cudaErrorContained */
    case 721: /* cudaErrorTensorMemoryLeak */
    case 810: /* cudaErrorMpsClientTerminated */
    case 911: /* cudaErrorExternalDevice */
        return true;
    default:
        return false;
    }
}

/* Notes the first fatal error, or else the first error. Returns whether there has been none. */
static inline bool cuda_check(cuda_work *work, cudaError_t status, const char *failure)
{
    if (cuda_is_fatal(status) ? !cuda_is_fatal(work->error)
                              : status != cudaSuccess && work->error == cudaSuccess) {
        work->error = status;
        work->failure = failure;
    }
    return work->error == cudaSuccess;
}

static inline bool cuda_device_has_pools()
{
    int device;
    int has_pools;
    if (cudaGetDevice(&device) == cudaSuccess &&
        cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device) == cudaSuccess)
        return has_pools != 0;
    /* An old driver does not know the attribute. The next launch must not get the blame. */
    cudaGetLastError();
    return false;
}

/* True if this step is the one to enqueue. From here on, the job must end in cuda_end(). */
static inline bool cuda_begin(cuda_work *work)
{
    if (work->begun)
        return false;
    work->begun = true;
    cudaStream_t stream;
    if (!cuda_check(work, cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking),
                    "there is no usable CUDA device"))
        return false;
    work->stream = stream;
    work->has_pools = cuda_device_has_pools();
    return true;
}

/* Device memory that lasts until cuda_end(). NULL for no bytes, and after an error. */
static inline void *cuda_allocate(cuda_work *work, size_t size)
{
    void *memory;
    if (work->memory_count == CUDA_MAX_MEMORIES)
        cuda_check(work, cudaErrorMemoryAllocation, "the job has too many CUDA buffers");
    if (size == 0 || work->error != cudaSuccess)
        return nullptr;
    const cudaError_t status =
        work->has_pools ? cudaMallocAsync(&memory, size, work->stream) : cudaMalloc(&memory, size);
    if (!cuda_check(work, status, "the device has no room"))
        return nullptr;
    return work->memories[work->memory_count++] = memory;
}

/* Copies a whole buffer either way. On the device, the rows of a tile have no gaps between them. */
static inline cudaError_t cuda_copy(cuda_work *work, void *memory, phl_job *job, size_t buffer,
                                    cudaMemcpyKind kind)
{
    const bool up = kind == cudaMemcpyHostToDevice;
    void *to = up ? memory : phl_data(job, buffer);
    const void *from = up ? phl_data(job, buffer) : memory;
    const size_t rows = phl_rows(job, buffer);
    const size_t width = phl_size(job, buffer) / rows;
    const size_t stride = phl_stride(job, buffer);
    if (rows == 1) /* a value may be longer than the greatest pitch */
        return cudaMemcpyAsync(to, from, width, kind, work->stream);
    return cudaMemcpy2DAsync(to, up ? width : stride, from, up ? stride : width, width, rows, kind,
                             work->stream);
}

static inline void *cuda_upload(cuda_work *work, phl_job *job, size_t buffer)
{
    void *memory = cuda_allocate(work, phl_size(job, buffer));
    if (memory)
        cuda_check(work, cuda_copy(work, memory, job, buffer, cudaMemcpyHostToDevice),
                   "cannot copy to the device");
    return memory;
}

/* For the step in which cuda_is_busy() has returned false. */
static inline void cuda_download(cuda_work *work, void *from, phl_job *job, size_t buffer)
{
    if (from && work->error == cudaSuccess && !phl_canceled(job))
        cuda_check(work, cuda_copy(work, from, job, buffer, cudaMemcpyDeviceToHost),
                   "cannot copy from the device");
}

/* It may not call CUDA. The job learns the status from the stream. */
static inline void CUDART_CB cuda_stream_ended(cudaStream_t, cudaError_t, void *promise)
{
    phl_promise_done(static_cast<phl_promise *>(promise), nullptr, 0);
}

/* Not cudaLaunchHostFunc(), whose function is never called after an error on the device. */
static inline bool cuda_watch(cuda_work *work, phl_job *job)
{
    phl_promise *promise;
    if (phl_promise_new(job, &promise, &work->ended) < 0)
        return false;
    if (cudaStreamAddCallback(work->stream, cuda_stream_ended, promise, 0) == cudaSuccess)
        return true;
    phl_promise_done(promise, nullptr, 0);
    return false;
}

/* While this is true, the step must return phl_await(job, work->ended). */
static inline bool cuda_is_busy(cuda_work *work, phl_job *job)
{
    if (!work->stream || cuda_is_fatal(work->error))
        return false;
    if (!work->submitted) {
        work->submitted = true;
        if (cuda_watch(work, job))
            return true;
    } else if (phl_canceled(job) && !work->outlasting) {
        work->outlasting = true;
        return true;
    }
    cuda_check(work, cudaStreamSynchronize(work->stream), "the device failed");
    return false;
}

static inline void cuda_release(cuda_work *work)
{
    for (size_t i = 0; work->has_pools && i < work->memory_count; i++)
        cuda_check(work, cudaFreeAsync(work->memories[i], work->stream), "cannot free memory");
    cuda_check(work, cudaStreamSynchronize(work->stream), "the device failed");
    for (size_t i = 0; !work->has_pools && i < work->memory_count; i++)
        cuda_check(work, cudaFree(work->memories[i]), "cannot free memory");
    cuda_check(work, cudaStreamDestroy(work->stream), "cannot destroy the stream");
}

/*
 * exit() would run CUDA's exit handlers, which may hang now, and after _exit() the daemon would not
 * know which job to name. A core dump would only delay the next host.
 */
[[noreturn]] static inline void cuda_end_host(phl_job *job, const char *message)
{
    phl_log(job, "%s; CUDA needs a new process, so this host ends", message);
    dprintf(STDERR_FILENO, "process %d ends after a fatal CUDA error: %s\n", getpid(), message);
    prctl(PR_SET_DUMPABLE, 0UL);
    abort();
}

static inline phl_step cuda_end(cuda_work *work, phl_job *job)
{
    const bool may_end_host = !phl_is_trusted(job);
    if (work->stream && !(may_end_host && cuda_is_fatal(work->error)))
        cuda_release(work);
    if (work->error == cudaSuccess)
        return PHL_DONE;

    char message[512];
    snprintf(message, sizeof message, "%s: %s (%s)", work->failure, cudaGetErrorString(work->error),
             cudaGetErrorName(work->error));
    if (cuda_is_fatal(work->error)) {
        if (may_end_host)
            cuda_end_host(job, message);
        return phl_fail(job, ENOTRECOVERABLE,
                        "%s; the plugin is trusted, so CUDA is unusable until the daemon restarts",
                        message);
    }
    const int code = !work->stream                              ? ENODEV
                     : work->error == cudaErrorMemoryAllocation ? ENOMEM
                                                                : EIO;
    return phl_fail(job, code, "%s", message);
}

#endif
