/*
 * A job's work on an OpenCL device. Copy this folder into a plugin, build that with -D_GNU_SOURCE,
 * -lOpenCL and -Wl,-z,nodelete, and make opencl_fini() its fini hook. phalanstery-devices(7) has
 * the pattern.
 *
 * A job's commands run one after another, and in any order with those of other jobs. After the
 * first error the calls that enqueue do nothing, and opencl_await() reports it.
 *
 * The device uses the memory of the job's buffers between steps. That memory stays where it is
 * as long as the job does not resize, take, lend or release the buffer.
 */
#ifndef OPENCL_WORK_H
#define OPENCL_WORK_H

#include "device.h"

#include <phalanstery/plugin.h>

enum {
    OPENCL_MAX_COMMANDS = 32,
    OPENCL_MAX_MEMORIES = 16,
};

/* Part of the job's state, which starts as zeros. */
struct opencl_work {
    const struct opencl_device *device;
    struct opencl_error error;
    bool begun;
    bool submitted;
    phl_outcome ended;
    size_t command_count;
    cl_event events[1 + OPENCL_MAX_COMMANDS]; /* a user event that starts them, then theirs */
    const char *names[1 + OPENCL_MAX_COMMANDS];
    size_t memory_count;
    cl_mem memories[OPENCL_MAX_MEMORIES];
};

struct opencl_arg {
    const void *value;
    size_t size;
};

#define OPENCL_MEMORY(memory) ((struct opencl_arg){&(memory), sizeof(cl_mem)})
#define OPENCL_ARGS(...)                                                                           \
    (const struct opencl_arg[]){__VA_ARGS__},                                                      \
        sizeof((const struct opencl_arg[]){__VA_ARGS__}) / sizeof(struct opencl_arg)

/* True if this step is the one to enqueue. From here on, each step must end in opencl_await(). */
bool opencl_begin(struct opencl_work *work);

/* Device memory that lasts until the work has ended. NULL for no bytes, and after an error. */
cl_mem opencl_allocate(struct opencl_work *work, size_t size);

/* These copy a whole buffer. On the device, the rows of a tile have no gaps between them. */
cl_mem opencl_upload(struct opencl_work *work, phl_job *job, size_t buffer);
void opencl_download(struct opencl_work *work, cl_mem from, phl_job *job, size_t buffer);

/* Runs a kernel over that many work items. `name` must outlive the job. */
void opencl_launch(struct opencl_work *work, struct opencl_program *program, const char *name,
                   size_t items, const struct opencl_arg *args, size_t arg_count);

/*
 * For any other command. Unless opencl_next() gives NULL, enqueue on work->device->queue with
 * next[-1] to wait for and next[0] to receive the event, and pass the status to opencl_enqueued().
 */
cl_event *opencl_next(struct opencl_work *work);
void opencl_enqueued(struct opencl_work *work, cl_int status, const char *name);

/* Has the job wait until the device has finished, even after a cancel or an error, and ends it. */
phl_step opencl_await(struct opencl_work *work, phl_job *job);

void opencl_fini(void);

#endif
