/*
 * Measures the cost of a job as an ordinary client of a private daemon sees it.
 *
 * Each of the K clients is a process that runs the workload at size N / K, rounded down, so all
 * must find the checksum of that size. They set up, meet at a barrier and start. The time runs
 * from the first submit of any of them until the last has its result, and is shared among all
 * their jobs.
 *
 * `flood` is another measure: N round trips of one client while K others flood (flood.c).
 */
#include "examples/common/support.h"
#include "tests/bench/daemon.h"
#include "tests/bench/flood.h"
#include "tests/bench/workloads.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define USAGE                                                                                      \
    "usage: bench [--fenced] [--socket-only] [--clients K] "                                       \
    "independent|chain|stencil|fib|roundtrip|pending|values|flood N [GRAIN]"

enum {
    MAX_CLIENTS = 1024,
};

struct options {
    const struct workload *workload; /* NULL for the flood */
    uint64_t n;                      /* of one client */
    uint64_t grain;
    unsigned clients;
    uint32_t plugin_flags;
    phl_connect_spec connect;
};

struct lap {
    double start;
    double end;
    uint64_t checksum;
};

/* Lies in memory that all the processes share. Each client writes its own lap. */
struct race {
    pthread_barrier_t barrier;
    struct lap laps[MAX_CLIENTS];
};

static void parse_workload(struct options *options, int count, char **words)
{
    if (count < 2 || count > 3)
        die(EXIT_USAGE, USAGE);
    if (count == 3)
        options->grain = parse_number("GRAIN", words[2], 0, UINT64_MAX);
    if (strcmp(words[0], "flood") == 0) {
        options->n = parse_number("N", words[1], 1, UINT32_MAX);
        return;
    }
    options->workload = workload_find(words[0]);
    if (!options->workload)
        die(EXIT_USAGE, "there is no workload '%s'; " USAGE, words[0]);
    options->n = parse_number("N", words[1], 0, options->workload->max_n) / options->clients;
    if (options->workload->job_count(options->n) == 0)
        die(EXIT_USAGE, "N must be at least %u, so that each client has a job", options->clients);
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"fenced", no_argument, NULL, 'f'},
        {"socket-only", no_argument, NULL, 's'},
        {"clients", required_argument, NULL, 'c'},
        {0},
    };
    struct options options = {
        .clients = 1,
        .plugin_flags = PHL_TRUSTED,
        .connect = {.size = sizeof(phl_connect_spec)},
    };
    for (int option; (option = getopt_long(argc, argv, ":", known, NULL)) != -1;) {
        if (option == 'f')
            options.plugin_flags = 0;
        else if (option == 's')
            options.connect.flags = PHL_SOCKET_ONLY;
        else if (option == 'c')
            options.clients = (unsigned)parse_number("K", optarg, 1, MAX_CLIENTS);
        else
            die(EXIT_USAGE, USAGE);
    }
    parse_workload(&options, argc - optind, argv + optind);
    return options;
}

static struct race *race_new(unsigned clients)
{
    struct race *race =
        mmap(NULL, sizeof *race, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (race == MAP_FAILED)
        die(EXIT_FAILURE, "cannot map shared memory: %s", strerror(errno));
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&race->barrier, &shared, clients);
    pthread_barrierattr_destroy(&shared);
    return race;
}

static void run_client(const struct options *options, pthread_barrier_t *barrier, struct lap *lap)
{
    struct trial trial = {.n = options->n, .grain = options->grain};
    must(phl_connect_with(&options->connect, &trial.connection));
    load_kernels(trial.connection, options->plugin_flags);
    trial_prepare(&trial, options->workload);

    pthread_barrier_wait(barrier);
    lap->start = seconds();
    lap->checksum = options->workload->run(&trial);
    lap->end = seconds();
    pthread_barrier_wait(barrier); /* ending a session would take time from the others */

    phl_disconnect(trial.connection);
}

static void report(const struct options *options, const struct lap *laps)
{
    struct lap all = laps[0];
    for (unsigned i = 1; i < options->clients; i++) {
        if (laps[i].checksum != all.checksum)
            die(EXIT_FAILURE, "two clients disagree: checksums %016" PRIx64 " and %016" PRIx64,
                all.checksum, laps[i].checksum);
        if (laps[i].start < all.start)
            all.start = laps[i].start;
        if (laps[i].end > all.end)
            all.end = laps[i].end;
    }
    double jobs = (double)options->workload->job_count(options->n) * options->clients;
    print("%.1f ns/job checksum %016" PRIx64 "\n", (all.end - all.start) * 1e9 / jobs,
          all.checksum);
}

static void run_race(const struct options *options)
{
    struct race *race = race_new(options->clients);
    pid_t clients[MAX_CLIENTS];
    for (unsigned i = 0; i < options->clients; i++) {
        clients[i] = fork_child();
        if (clients[i] == 0) {
            run_client(options, &race->barrier, &race->laps[i]);
            exit(EXIT_SUCCESS);
        }
    }
    join_children(clients, options->clients);
    report(options, race->laps);
}

int main(int argc, char **argv)
{
    struct options options = parse_options(argc, argv);
    options.connect.socket = daemon_start();
    if (options.workload)
        run_race(&options);
    else
        flood_measure(&(struct flood){&options.connect, options.plugin_flags, options.clients,
                                      options.n, options.grain});
    if (!daemon_stop())
        die(EXIT_FAILURE, "the daemon did not stop cleanly");
    return EXIT_SUCCESS;
}
