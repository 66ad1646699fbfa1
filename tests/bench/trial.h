/* One client's run of a workload, and what the workloads have in common. */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include <phalanstery/client.h>

struct trial {
    phl_connection *connection;
    uint32_t plugin_flags;
    uint64_t n;
    uint64_t grain;
    unsigned accesses;  /* of a job of `graph`, or GRAPH_MIXED */
    size_t parcel_size; /* of the value in `handoff` */
};

/* A process runs one trial, so a workload keeps its handles in static variables. */
struct workload {
    const char *name;
    uint64_t max_n; /* keeps the numbers of jobs and of bytes within 64 bits */
    uint64_t (*job_count)(uint64_t n);
    void (*prepare)(const struct trial *trial);    /* all that comes before the first submit */
    uint64_t (*run)(const struct trial *trial);    /* returns the checksum */
    uint64_t (*digest)(const struct trial *trial); /* see race.h; may be NULL */
};

/* Loads a plugin that is built beside this program, by the name of its file without ".so". */
void trial_load(const struct trial *trial, const char *plugin);

phl_kernel trial_kernel(const struct trial *trial, const char *name);

/* Runs one job, and returns its result. */
uint64_t trial_call(const struct trial *trial, const phl_job_spec *spec);

/* Waits until the outcome is done, and frees it. */
void await_done(phl_outcome outcome);

/* Submits one job and waits until it is done. */
void round_trip(phl_connection *connection, const phl_job_spec *spec);

uint64_t number_in(phl_value value);

/* Acquires and maps a value, until the buffer is released. */
void *borrow(phl_value value, uint32_t mode, phl_buffer *buffer);

#endif
