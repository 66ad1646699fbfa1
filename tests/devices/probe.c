/* No kernel here is blocking, so each runs on the daemon's one worker, and they take turns. */
#include "tests/devices/probe.h"

#include "examples/devices/axpy.h"
#include "examples/devices/opencl/work.h"

static struct opencl_program good = {.source = AXPY_IN_OPENCL};
static struct opencl_program bad = {.source = "kernel void axpy(void) { no_such_name; }"};
static cl_event gates[PROBE_GATES];

/* Not a marker, which PoCL 3.1 puts behind every earlier command in the queue. */
static void hold_back(struct opencl_work *work, cl_event *gate)
{
    cl_mem byte = opencl_allocate(work, 1);
    cl_event *next = opencl_next(work);
    *gate = clCreateUserEvent(work->device->context, NULL);
    const cl_event before[] = {next[-1], *gate};
    cl_int status =
        clEnqueueWriteBuffer(work->device->queue, byte, CL_FALSE, 0, 1, "", 2, before, next);
    opencl_enqueued(work, status, "the gate");
}

static void enqueue(struct opencl_work *work, phl_job *job, enum flaw flaw)
{
    const float a = 1;
    cl_mem x = opencl_upload(work, job, AXPY_X);
    cl_mem y = opencl_upload(work, job, AXPY_Y);
    if (flaw == HUGE_BUFFER)
        opencl_allocate(work, (size_t)1 << 60);
    for (int i = 0; flaw == MANY_BUFFERS && i < OPENCL_MAX_MEMORIES; i++)
        opencl_allocate(work, 1);
    for (int i = 0; flaw == MANY_COMMANDS && i < OPENCL_MAX_COMMANDS; i++)
        opencl_download(work, y, job, AXPY_Y);
    const struct opencl_arg args[] = {
        {&a, flaw == BAD_ARGUMENT ? 1 : sizeof a}, OPENCL_MEMORY(x), OPENCL_MEMORY(y)};
    opencl_launch(work, flaw == BAD_SOURCE ? &bad : &good, flaw == BAD_NAME ? "absent" : "axpy",
                  phl_size(job, AXPY_Y) / sizeof a, args, flaw == MISSING_ARGUMENT ? 2 : 3);
    opencl_download(work, y, job, AXPY_Y);
}

static phl_step held(phl_job *job)
{
    struct opencl_work *work = phl_state(job);
    const struct held_args *args = phl_args(job);
    if (opencl_begin(work)) {
        hold_back(work, &gates[args->gate]);
        enqueue(work, job, args->flaw);
    }
    phl_progress(job, 1, 1);
    return opencl_await(work, job);
}

static phl_step open(phl_job *job)
{
    const struct open_args *args = phl_args(job);
    cl_int status = clSetUserEventStatus(gates[args->gate], args->status);
    clReleaseEvent(gates[args->gate]);
    return status == CL_SUCCESS ? PHL_DONE : phl_fail(job, EIO, "the gate gave %d", status);
}

/* Each event, buffer and program holds the context, so this shows one that was never released. */
static phl_step references(phl_job *job)
{
    struct opencl_error error = {0};
    cl_uint count = 0;
    clGetContextInfo(opencl_device_open(&error)->context, CL_CONTEXT_REFERENCE_COUNT, sizeof count,
                     &count, NULL);
    return phl_return(job, &(uint64_t){count}, sizeof(uint64_t));
}

PHL_PLUGIN_WITH_HOOKS("probe", NULL, opencl_fini, PHL_KERNEL(held, PHL_STATE(struct opencl_work)),
                      PHL_KERNEL(open), PHL_KERNEL(references));
