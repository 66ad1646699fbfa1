/* StarPU on the cores alone, with its default scheduler. */
#ifndef BENCH_STARPU_POOL_H
#define BENCH_STARPU_POOL_H

#include "examples/common/support.h"

#include <starpu.h>
#include <stdlib.h>
#include <string.h>

static inline void pool_check(int result)
{
    if (result < 0)
        die(EXIT_FAILURE, "StarPU: %s", strerror(-result));
}

static inline void pool_start(void)
{
    struct starpu_conf conf;
    pool_check(starpu_conf_init(&conf));
    conf.ncuda = 0;
    conf.nopencl = 0;
    pool_check(starpu_init(&conf));
}

/* The argument travels in place of a pointer, which saves packing and freeing it. */
static inline void pool_submit(struct starpu_codelet *codelet, uintptr_t argument,
                               const starpu_data_handle_t *handles)
{
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    task->cl_arg = (void *)argument;
    for (int i = 0; i < codelet->nbuffers; i++)
        task->handles[i] = handles[i];
    pool_check(starpu_task_submit(task));
}

#endif
