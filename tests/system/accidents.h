/* For tests in which processes crash on purpose. Their sanitizers and core dumps are kept out of
 * it. */
#pragma once

#include "tests/system/plugins/accident.h"
#include "tests/system/shorthand.h"

struct accident_kernels {
    ACCIDENT_KERNELS(DECLARE_KERNEL)
};

extern struct accident_kernels accident; /* handles of `conn` */

void load_accident(uint32_t flags);

/* What the plugin does whenever it is loaded from now on: see accident.h. */
void script_loading(char letter);

#define CRASH(kind, ...) submit(PHL_JOB(accident.crash, NUMBER(kind), __VA_ARGS__))

pid_t host_pid(void);

/* Returns once the job's kernel has begun, or has parked. */
phl_outcome begin_job(const phl_job_spec *spec);
phl_outcome park_job(void);

/* The id as messages have it. */
const char *id_text(phl_outcome job);
