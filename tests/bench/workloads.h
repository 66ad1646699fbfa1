/* The workloads that the benchmark times. Each list ends with one that has no name. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include "tests/bench/trial.h"

extern const struct workload basic_workloads[];
extern const struct workload graph_workloads[];
extern const struct workload tree_workloads[];
extern const struct workload array_workloads[];

#endif
