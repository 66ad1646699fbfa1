#include "work.h"

#include "watch.h"

bool opencl_begin(struct opencl_work *work)
{
    if (work->begun)
        return false;
    work->begun = true;
    work->device = opencl_device_open(&work->error);
    if (!work->device)
        return false;
    /* Nothing starts before all is enqueued: PoCL 3.1 never ends a command behind a failed one. */
    cl_int status;
    work->events[0] = clCreateUserEvent(work->device->context, &status);
    return opencl_check(&work->error, status, "cannot make an OpenCL event");
}

static bool has_room(struct opencl_work *work, size_t count, size_t limit, const char *what)
{
    return !work->error.code &&
           opencl_check(&work->error, count < limit ? CL_SUCCESS : CL_OUT_OF_RESOURCES,
                        "a job may have at most %zu %s", limit, what);
}

cl_event *opencl_next(struct opencl_work *work)
{
    return has_room(work, work->command_count, OPENCL_MAX_COMMANDS, "OpenCL commands")
               ? &work->events[work->command_count + 1]
               : NULL;
}

void opencl_enqueued(struct opencl_work *work, cl_int status, const char *name)
{
    if (opencl_check(&work->error, status, "cannot enqueue %s", name))
        work->names[++work->command_count] = name;
}

cl_mem opencl_allocate(struct opencl_work *work, size_t size)
{
    if (size == 0 || !has_room(work, work->memory_count, OPENCL_MAX_MEMORIES, "OpenCL buffers"))
        return NULL;
    cl_int status;
    cl_mem memory = clCreateBuffer(work->device->context, CL_MEM_READ_WRITE, size, NULL, &status);
    if (opencl_check(&work->error, status, "the device has no room for %zu bytes", size))
        work->memories[work->memory_count++] = memory;
    return memory;
}

static const size_t origin[3];

/* A copy, since OpenCL leaves it undefined what two buffers over the same host memory do. */
cl_mem opencl_upload(struct opencl_work *work, phl_job *job, size_t buffer)
{
    cl_mem memory = opencl_allocate(work, phl_size(job, buffer));
    cl_event *next = memory ? opencl_next(work) : NULL;
    if (!next)
        return NULL;
    size_t rows = phl_rows(job, buffer);
    const size_t region[3] = {phl_size(job, buffer) / rows, rows, 1};
    cl_int status = clEnqueueWriteBufferRect(work->device->queue, memory, CL_FALSE, origin, origin,
                                             region, 0, 0, phl_stride(job, buffer), 0,
                                             phl_data(job, buffer), 1, next - 1, next);
    opencl_enqueued(work, status, "the copy to the device");
    return memory;
}

void opencl_download(struct opencl_work *work, cl_mem from, phl_job *job, size_t buffer)
{
    cl_event *next = phl_size(job, buffer) ? opencl_next(work) : NULL;
    if (!next)
        return;
    size_t rows = phl_rows(job, buffer);
    const size_t region[3] = {phl_size(job, buffer) / rows, rows, 1};
    cl_int status = clEnqueueReadBufferRect(work->device->queue, from, CL_FALSE, origin, origin,
                                            region, 0, 0, phl_stride(job, buffer), 0,
                                            phl_data(job, buffer), 1, next - 1, next);
    opencl_enqueued(work, status, "the copy from the device");
}

void opencl_launch(struct opencl_work *work, struct opencl_program *program, const char *name,
                   size_t items, const struct opencl_arg *args, size_t arg_count)
{
    cl_event *next = items ? opencl_next(work) : NULL;
    cl_program built = next ? opencl_device_build(program, &work->error) : NULL;
    if (!built)
        return;
    /* One for each launch, because threads cannot share a kernel's arguments. */
    cl_int status;
    cl_kernel kernel = clCreateKernel(built, name, &status);
    if (!opencl_check(&work->error, status, "cannot make the OpenCL kernel %s", name))
        return;
    for (cl_uint i = 0; i < arg_count; i++)
        opencl_check(&work->error, clSetKernelArg(kernel, i, args[i].size, args[i].value),
                     "cannot set argument %u of %s", i, name);
    if (!work->error.code) {
        status = clEnqueueNDRangeKernel(work->device->queue, kernel, 1, NULL, &items, NULL, 1,
                                        next - 1, next);
        opencl_enqueued(work, status, name);
    }
    clReleaseKernel(kernel);
}

/* Returns true if `ended` will complete when the work does, and false if the work has ended. */
static bool submit(struct opencl_work *work, phl_job *job, cl_event last)
{
    bool watched = work->command_count > 0 && opencl_watch(job, last, &work->ended);
    if (!opencl_check(&work->error, clSetUserEventStatus(work->events[0], CL_COMPLETE),
                      "cannot start the OpenCL commands"))
        return false;
    /* Until a flush, a driver need not begin. */
    bool flushed =
        opencl_check(&work->error, clFlush(work->device->queue), "cannot flush the OpenCL queue");
    if (watched && flushed)
        return true;
    clWaitForEvents(1, &last);
    return false;
}

static void collect(struct opencl_work *work)
{
    opencl_unwatch(work->events[work->command_count]);
    for (size_t i = 1; i <= work->command_count; i++) {
        opencl_check(&work->error, opencl_event_status(work->events[i]), "the device failed in %s",
                     work->names[i]);
        clReleaseEvent(work->events[i]);
    }
    clReleaseEvent(work->events[0]);
    for (size_t i = 0; i < work->memory_count; i++)
        clReleaseMemObject(work->memories[i]);
}

phl_step opencl_await(struct opencl_work *work, phl_job *job)
{
    cl_event last = work->events[work->command_count];
    if (last) {
        /* A cancel resumes the job early. It does not end the job's next wait. */
        bool busy =
            work->submitted ? opencl_event_status(last) > CL_COMPLETE : submit(work, job, last);
        work->submitted = true;
        if (busy)
            return phl_await(job, work->ended);
        collect(work);
    }
    return work->error.code ? phl_fail(job, work->error.code, "%s", work->error.message) : PHL_DONE;
}

void opencl_fini(void)
{
    opencl_watch_stop();
    opencl_device_close();
}
