/* The arguments and results of the plugin "fake", which runs the CUDA helper on a fake runtime. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum fake_call {
    FAKE_CREATE,
    FAKE_ALLOCATE,
    FAKE_UPLOAD,
    FAKE_LAUNCH,
    FAKE_CALLBACK,
    FAKE_SYNCHRONIZE,
    FAKE_DOWNLOAD,
    FAKE_FREE,
    FAKE_DESTROY,
    FAKE_CALLS,
};

enum fake_pools {
    FAKE_POOLS,
    FAKE_NO_POOLS,
    FAKE_POOLS_UNKNOWN, /* the driver refuses the question */
};

/* How the runtime behaves from the first step of "fake.increment" on. */
struct fake_script {
    int errors[FAKE_CALLS];
    int sticky; /* once this error has been returned, every call in the process returns it */
    enum fake_pools pools;
    bool holds;         /* the callback waits for "fake.release" */
    bool hangs_at_exit; /* after the sticky error */
};

/* The result of "fake.census". */
struct fake_census {
    int32_t pid;
    int32_t async_calls, plain_calls; /* to allocate and to free */
    int32_t memories, streams;        /* that exist now */
};
