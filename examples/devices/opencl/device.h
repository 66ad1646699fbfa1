/* The plugin's one device, its queue and its programs. Each is made by the first job that asks. */
#ifndef OPENCL_DEVICE_H
#define OPENCL_DEVICE_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdbool.h>

/* The first thing that went wrong. `code` is an errno, or 0. */
struct opencl_error {
    int code;
    char message[1024];
};

/* Returns whether `status` is a success. If not, notes the sentence and the name of the status. */
__attribute__((format(printf, 3, 4))) bool opencl_check(struct opencl_error *error, cl_int status,
                                                        const char *format, ...);

struct opencl_device {
    cl_device_id id;
    cl_context context;
    cl_command_queue queue; /* out of order, unless the device cannot do that */
};

/* A static object of the plugin, which sets `source` alone. */
struct opencl_program {
    const char *source;
    cl_program handle;
    cl_int status;
    struct opencl_program *next;
};

/* These may block for seconds. They return NULL after noting an error, and keep what they return.
 */
const struct opencl_device *opencl_device_open(struct opencl_error *error);
cl_program opencl_device_build(struct opencl_program *program, struct opencl_error *error);

void opencl_device_close(void);

#endif
