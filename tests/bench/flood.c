/*
 * Each flooder is a process that submits independent jobs as fast as the library lets it. The
 * client that is measured pauses between its round trips. Without that, most of them would fall
 * into the moments in which they are fast.
 */
#include "tests/bench/flood.h"

#include "examples/common/support.h"
#include "tests/bench/arithmetic.h"
#include "tests/bench/trial.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define JOB_SECONDS 10e-6

enum {
    TRIAL_GRAIN = 1 << 21,
    TRIALS = 9,
    STRIDE = 64, /* jobs between two looks at the tide */
    WARM_UP_JOBS = 16384,
    PAUSE_US = 500,
};

/* Lies in memory that all the processes share. */
struct tide {
    atomic_uint_fast64_t submitted;
    atomic_bool over;
};

static phl_connection *connect_for(const struct flood *flood, const char *name, phl_kernel *kernel)
{
    phl_connection *connection;
    must(phl_connect_with(flood->connect, &connection));
    load_kernels(connection, flood->plugin_flags);
    must(phl_kernel_find(connection, name, kernel));
    return connection;
}

static double seconds_per_grain(const struct flood *flood)
{
    const struct burn_args args = {.grain = TRIAL_GRAIN};
    phl_kernel burn;
    phl_connection *connection = connect_for(flood, "bench.burn", &burn);
    double best = 0;
    for (int i = 0; i < TRIALS; i++) {
        double start = seconds();
        round_trip(connection, PHL_JOB(burn, PHL_ARGS(args)));
        double took = seconds() - start;
        best = i == 0 || took < best ? took : best;
    }
    phl_disconnect(connection);
    return best / TRIAL_GRAIN;
}

static void pour(const struct flood *flood, uint64_t grain, struct tide *tide)
{
    const struct burn_args args = {.grain = grain};
    phl_kernel burn;
    phl_connection *connection = connect_for(flood, "bench.burn", &burn);
    while (!tide->over) {
        for (int i = 0; i < STRIDE; i++)
            must(phl_submit(connection, PHL_JOB(burn, PHL_ARGS(args)), NULL));
        tide->submitted += STRIDE;
    }
    finish(connection);
    phl_disconnect(connection);
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double percentile(const double *sorted, uint64_t count, unsigned rank)
{
    return sorted[(count * rank + 99) / 100 - 1];
}

static void probe(const struct flood *flood, double job, struct tide *tide)
{
    uint64_t count = flood->round_trips;
    double *times = calloc(count, sizeof *times);
    if (!times)
        die(EXIT_FAILURE, "there is no memory for the times");
    phl_kernel empty;
    phl_connection *connection = connect_for(flood, "bench.empty", &empty);
    while (tide->submitted < WARM_UP_JOBS)
        usleep(PAUSE_US);

    uint64_t before = tide->submitted;
    double began = seconds();
    for (uint64_t i = 0; i < count; i++) {
        usleep(PAUSE_US);
        double start = seconds();
        round_trip(connection, PHL_JOB(empty));
        times[i] = seconds() - start;
    }
    double rate = (double)(tide->submitted - before) / (seconds() - began);
    tide->over = true;
    phl_disconnect(connection);

    qsort(times, count, sizeof *times, compare_times);
    double tail = percentile(times, count, 99);
    print("%.1f jobs at the 99th percentile (median %.0f us, 99th %.0f us, longest %.0f us) "
          "beside %.0f jobs/s of %.1f us\n",
          tail / job, percentile(times, count, 50) * 1e6, tail * 1e6, times[count - 1] * 1e6, rate,
          job * 1e6);
    free(times);
}

void flood_measure(const struct flood *flood)
{
    double unit = seconds_per_grain(flood);
    uint64_t grain = flood->grain ? flood->grain : (uint64_t)(JOB_SECONDS / unit) + 1;
    struct tide *tide =
        mmap(NULL, sizeof *tide, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t *clients = calloc(flood->flooders + 1, sizeof *clients);
    if (tide == MAP_FAILED || !clients)
        die(EXIT_FAILURE, "cannot set up the flood: %s", strerror(errno));
    for (unsigned i = 0; i <= flood->flooders; i++) {
        clients[i] = fork_child();
        if (clients[i] > 0)
            continue;
        free(clients);
        if (i < flood->flooders)
            pour(flood, grain, tide);
        else
            probe(flood, (double)grain * unit, tide);
        exit(EXIT_SUCCESS);
    }
    join_children(clients, flood->flooders + 1);
    free(clients);
}
