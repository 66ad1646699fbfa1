/*
 * Measures the cost of a job as an ordinary client of a private daemon sees it.
 *
 * Each of the K clients is a process that runs the workload at size N / K, rounded down, so all
 * must find the checksum of that size. `--idle` adds sessions that connect and then do nothing.
 * `--bytes` is the size of the value in `handoff`, and `--accesses` the number for each job of
 * `graph`.
 *
 * `bench beside` is another measure, of a victim beside a noisy neighbour (beside/case.h).
 */
#include "examples/common/support.h"
#include "tests/bench/beside/client.h"
#include "tests/bench/daemon.h"
#include "tests/bench/graph.h"
#include "tests/bench/race.h"
#include "tests/bench/workloads.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define USAGE                                                                                      \
    "usage: bench [--fenced] [--socket-only] [--clients K] [--idle SESSIONS] [--bytes SIZE] "      \
    "[--accesses COUNT] independent|alternate-independent|chain|alternate-chain|after|stencil|"    \
    "graph|fib|queens|tree|sort|first-map|roundtrip|pending|values|temporaries|handoff "           \
    "N [GRAIN], or bench beside [OPTIONS] VICTIM NEIGHBOUR"

enum {
    MAX_IDLE = 2048,
};

struct options {
    const struct workload *workload;
    struct trial trial; /* of one client */
    unsigned clients;
    unsigned idle;
    phl_connect_spec connect;
};

static const struct workload *workload_find(const char *name)
{
    const struct workload *const lists[] = {basic_workloads, graph_workloads, tree_workloads,
                                            array_workloads, NULL};
    for (size_t i = 0; lists[i]; i++)
        for (const struct workload *workload = lists[i]; workload->name; workload++)
            if (strcmp(workload->name, name) == 0)
                return workload;
    return NULL;
}

static void parse_workload(struct options *options, int count, char **words)
{
    if (count < 2 || count > 3)
        die(EXIT_USAGE, USAGE);
    if (count == 3)
        options->trial.grain = parse_number("GRAIN", words[2], 0, UINT64_MAX);
    options->workload = workload_find(words[0]);
    if (!options->workload)
        die(EXIT_USAGE, "there is no workload '%s'; " USAGE, words[0]);
    options->trial.n = parse_number("N", words[1], 0, options->workload->max_n) / options->clients;
    if (options->workload->job_count(options->trial.n) == 0)
        die(EXIT_USAGE, "N must be at least %u, so that each client has a job", options->clients);
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"fenced", no_argument, NULL, 'f'},
        {"socket-only", no_argument, NULL, 's'},
        {"clients", required_argument, NULL, 'c'},
        {"idle", required_argument, NULL, 'i'},
        {"bytes", required_argument, NULL, 'b'},
        {"accesses", required_argument, NULL, 'a'},
        {0},
    };
    struct options options = {
        .trial = {.plugin_flags = PHL_TRUSTED, .parcel_size = sizeof(uint64_t)},
        .clients = 1,
        .connect = {.size = sizeof(phl_connect_spec)},
    };
    for (int option; (option = getopt_long(argc, argv, ":", known, NULL)) != -1;) {
        if (option == 'f')
            options.trial.plugin_flags = 0;
        else if (option == 's')
            options.connect.flags = PHL_SOCKET_ONLY;
        else if (option == 'c')
            options.clients = (unsigned)parse_number("K", optarg, 1, MAX_CLIENTS);
        else if (option == 'i')
            options.idle = (unsigned)parse_number("SESSIONS", optarg, 0, MAX_IDLE);
        else if (option == 'b')
            options.trial.parcel_size = parse_number("SIZE", optarg, sizeof(uint64_t), SIZE_MAX);
        else if (option == 'a')
            options.trial.accesses = (unsigned)parse_number("COUNT", optarg, 1, GRAPH_MAX_ACCESSES);
        else
            die(EXIT_USAGE, USAGE);
    }
    parse_workload(&options, argc - optind, argv + optind);
    return options;
}

static void prepare(void *context)
{
    struct options *options = context;
    must(phl_connect_with(&options->connect, &options->trial.connection));
    options->workload->prepare(&options->trial);
    must(phl_flush(options->trial.connection));
}

static uint64_t run(void *context)
{
    const struct options *options = context;
    return options->workload->run(&options->trial);
}

static uint64_t digest(void *context)
{
    const struct options *options = context;
    return options->workload->digest(&options->trial);
}

static void leave(void *context)
{
    const struct options *options = context;
    phl_disconnect(options->trial.connection);
}

/* The usual soft limit is too low for a thousand sessions. */
static void allow_all_descriptors(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void measure(int argc, char **argv)
{
    static phl_connection *idle[MAX_IDLE];
    struct options options = parse_options(argc, argv);
    options.connect.socket = daemon_start();
    allow_all_descriptors();
    for (unsigned i = 0; i < options.idle; i++)
        must(phl_connect_with(&options.connect, &idle[i]));
    race_run(&(struct race){options.clients, options.workload->job_count(options.trial.n), prepare,
                            run, options.workload->digest ? digest : NULL, leave, &options});
    for (unsigned i = 0; i < options.idle; i++)
        phl_disconnect(idle[i]);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "beside") == 0)
        beside_run(argc - 1, argv + 1);
    else
        measure(argc, argv);
    if (!daemon_stop())
        die(EXIT_FAILURE, "the daemon did not stop cleanly");
    return EXIT_SUCCESS;
}
