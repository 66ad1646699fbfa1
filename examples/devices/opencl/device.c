/* The mutex guards the making of the device and of each program. Neither changes afterwards. */
#include "device.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PLATFORMS = 16,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct opencl_device device;
static struct opencl_program *programs;

#define STATUS(name, code)                                                                         \
    {                                                                                              \
        name, code, #name                                                                          \
    }

static const struct meaning {
    cl_int status;
    int code;
    const char *name;
} meanings[] = {
    STATUS(CL_DEVICE_NOT_AVAILABLE, ENODEV),
    STATUS(CL_COMPILER_NOT_AVAILABLE, ENOEXEC),
    STATUS(CL_BUILD_PROGRAM_FAILURE, ENOEXEC),
    STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE, ENOMEM),
    STATUS(CL_OUT_OF_HOST_MEMORY, ENOMEM),
    STATUS(CL_INVALID_BUFFER_SIZE, ENOMEM),
    STATUS(CL_OUT_OF_RESOURCES, EIO),
    STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, EIO),
    STATUS(CL_INVALID_VALUE, EINVAL),
    STATUS(CL_INVALID_MEM_OBJECT, EINVAL),
    STATUS(CL_INVALID_KERNEL_NAME, EINVAL),
    STATUS(CL_INVALID_KERNEL_ARGS, EINVAL),
    STATUS(CL_INVALID_ARG_INDEX, EINVAL),
    STATUS(CL_INVALID_ARG_VALUE, EINVAL),
    STATUS(CL_INVALID_ARG_SIZE, EINVAL),
    STATUS(CL_INVALID_WORK_GROUP_SIZE, EINVAL),
    STATUS(CL_INVALID_GLOBAL_WORK_SIZE, EINVAL),
};

static struct meaning meaning_of(cl_int status)
{
    for (size_t i = 0; i < sizeof meanings / sizeof *meanings; i++)
        if (meanings[i].status == status)
            return meanings[i];
    return (struct meaning){status, EIO, "OpenCL status"};
}

bool opencl_check(struct opencl_error *error, cl_int status, const char *format, ...)
{
    if (status != CL_SUCCESS && !error->code) {
        char sentence[256];
        va_list values;
        va_start(values, format);
        vsnprintf(sentence, sizeof sentence, format, values);
        va_end(values);
        struct meaning meaning = meaning_of(status);
        error->code = meaning.code;
        snprintf(error->message, sizeof error->message, "%s (%s, %d)", sentence, meaning.name,
                 status);
    }
    return status == CL_SUCCESS;
}

/* A GPU or an accelerator if there is one, and else any device. */
static bool find_device(struct opencl_error *error)
{
    static const cl_device_type types[] = {CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR,
                                           CL_DEVICE_TYPE_ALL};
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
        count = 0;
    for (size_t type = 0; type < sizeof types / sizeof *types; type++)
        for (size_t i = 0; i < count && i < MAX_PLATFORMS; i++)
            if (clGetDeviceIDs(platforms[i], types[type], 1, &device.id, NULL) == CL_SUCCESS)
                return true;
    error->code = ENODEV;
    snprintf(error->message, sizeof error->message, "there is no OpenCL device: %s",
             count ? "the installed drivers found none"
                   : "install a driver, such as the package pocl-opencl-icd");
    return false;
}

static void open_queue(struct opencl_error *error)
{
    cl_int status;
    device.context = clCreateContext(NULL, 1, &device.id, NULL, NULL, &status);
    if (!opencl_check(error, status, "cannot open the OpenCL device"))
        return;
    device.queue = clCreateCommandQueue(device.context, device.id,
                                        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &status);
    if (status == CL_INVALID_QUEUE_PROPERTIES)
        device.queue = clCreateCommandQueue(device.context, device.id, 0, &status);
    if (!opencl_check(error, status, "cannot make a queue on the OpenCL device"))
        clReleaseContext(device.context);
}

const struct opencl_device *opencl_device_open(struct opencl_error *error)
{
    pthread_mutex_lock(&mutex);
    if (!device.queue && find_device(error))
        open_queue(error);
    bool open = device.queue;
    pthread_mutex_unlock(&mutex);
    return open ? &device : NULL;
}

static void build(struct opencl_program *program)
{
    program->handle =
        clCreateProgramWithSource(device.context, 1, &program->source, NULL, &program->status);
    if (!program->handle)
        return;
    program->status = clBuildProgram(program->handle, 1, &device.id, "", NULL, NULL);
    program->next = programs;
    programs = program;
}

static void add_build_log(cl_program program, struct opencl_error *error)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(1, size + 1);
    if (log)
        clGetProgramBuildInfo(program, device.id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    size_t used = strlen(error->message);
    char *rest = NULL;
    for (char *line = log ? strtok_r(log, "\n", &rest) : NULL; line && used < sizeof error->message;
         line = strtok_r(NULL, "\n", &rest))
        used += (size_t)snprintf(error->message + used, sizeof error->message - used, "; %s", line);
    free(log);
}

cl_program opencl_device_build(struct opencl_program *program, struct opencl_error *error)
{
    pthread_mutex_lock(&mutex);
    if (!program->handle)
        build(program);
    bool built = opencl_check(error, program->status, "the OpenCL program does not build");
    if (!built && program->handle)
        add_build_log(program->handle, error);
    pthread_mutex_unlock(&mutex);
    return built ? program->handle : NULL;
}

void opencl_device_close(void)
{
    for (; programs; programs = programs->next)
        clReleaseProgram(programs->handle);
    if (device.queue) {
        clReleaseCommandQueue(device.queue);
        clReleaseContext(device.context);
    }
}
