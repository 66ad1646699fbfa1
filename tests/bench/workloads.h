/* The graphs of jobs that the benchmark times. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include "tests/bench/arithmetic.h"

#include <phalanstery/client.h>

/* One client's run of a workload. */
struct trial {
    phl_connection *connection;
    phl_kernel kernel;
    phl_value rows[2][STENCIL_WIDTH]; /* each value starts as the number of its column */
    phl_value parcel;                 /* what `handoff` hands over */
    size_t parcel_size;
    uint64_t n;
    uint64_t grain;
};

struct workload {
    const char *name;
    const char *kernel;
    uint64_t max_n;
    uint64_t (*job_count)(uint64_t n);
    uint64_t (*run)(const struct trial *trial); /* returns the checksum */
};

/* NULL if there is none of that name. */
const struct workload *workload_find(const char *name);

/* Does all that comes before the first submit, on a connection that has the plugin. */
void trial_prepare(struct trial *trial, const struct workload *workload);

/* Submits one job and waits until it is done. */
void round_trip(phl_connection *connection, const phl_job_spec *spec);

#endif
