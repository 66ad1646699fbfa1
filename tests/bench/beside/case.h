/*
 * A victim beside a noisy neighbour. Each side is one or more processes that keep a runtime busy:
 * the daemon, which they share, or a peer's pool in each of them.
 */
#ifndef BENCH_BESIDE_CASE_H
#define BENCH_BESIDE_CASE_H

#include "tests/bench/beside/work.h"

#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

enum shape {
    SHAPE_NONE,
    SHAPE_PROBE, /* one job at a time, whose latency is measured */
    SHAPE_INDEPENDENT,
    SHAPE_CHAIN,
    SHAPE_STENCIL,
    SHAPE_TREE,
    SHAPE_LOOP,
    SHAPE_SLEEPING,
    SHAPE_YIELDING,
    SHAPE_BLOCKING,
    SHAPE_URGENT,
    SHAPE_COUNT,
};

enum {
    TREE_DEPTH = 12,
    LOOP_ELEMENTS = 1024,
};

struct load {
    const char *name;
    double job_seconds; /* of a job, a leaf, an element or a step that yields */
    enum shape shape;
    bool is_stopped; /* the processes that run its jobs get SIGSTOP */
};

enum plugin_mode {
    PLUGIN_OWN,
    PLUGIN_KEPT,
    PLUGIN_TRUSTED,
};

struct noisy_case {
    const struct load *loads[2]; /* by side */
    unsigned neighbours;         /* processes */
    uid_t neighbour_user;
    enum plugin_mode plugin;
    unsigned sleepers; /* the steps that a sleeping neighbour must have begun, if more than one */
    double seconds;
};

/* The functions run in the processes of both sides. */
struct runtime {
    /* All that comes before the first job. Returns the process that will run the jobs. */
    pid_t (*prepare)(enum shape shape);
    /* Each is called again and again. That of the probe returns when its one job has ended. */
    void (*submit[SHAPE_COUNT])(const struct work *work);
};

/* The words are the options, the victim and the neighbour, after one that is skipped. */
struct noisy_case case_parse(int argc, char **argv, const struct runtime *runtime);

/*
 * Runs the case and prints one line. If processes other than its own forks run the jobs, they find
 * the board at `board_path`, which exists until all have prepared.
 */
void case_measure(const struct noisy_case *noisy, const struct runtime *runtime,
                  const char *board_path);

#ifdef __cplusplus
}
#endif
#endif
