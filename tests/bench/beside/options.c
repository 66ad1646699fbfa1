/* The command line of a case, which is the same for every runtime. */
#include "examples/common/support.h"
#include "tests/bench/beside/board.h"
#include "tests/bench/beside/case.h"

#include <getopt.h>
#include <string.h>
#include <unistd.h>

#define USAGE                                                                                      \
    "the arguments are [--clients K] [--user same|other] [--plugin own|kept|trusted] [--ms TIME] " \
    "latency|LOAD none|LOAD, where a LOAD is flood-10us|flood-1ms|flood-10ms|endless|chain|"       \
    "stencil|tree|loop|yielding|blocking|high-priority|sleeping|stopped"

enum {
    NOBODY = 65534,
    MAX_MS = 60000,
};

static const struct load latency = {"latency", 1e-6, SHAPE_PROBE, false};
static const struct load none = {"none", 0, SHAPE_NONE, false};

/* No case lasts as long as a job of an hour. */
static const struct load loads[] = {
    {"flood-10us", 10e-6, SHAPE_INDEPENDENT, false},
    {"flood-1ms", 1e-3, SHAPE_INDEPENDENT, false},
    {"flood-10ms", 10e-3, SHAPE_INDEPENDENT, false},
    {"endless", 3600, SHAPE_INDEPENDENT, false},
    {"chain", 10e-6, SHAPE_CHAIN, false},
    {"stencil", 10e-6, SHAPE_STENCIL, false},
    {"tree", 10e-6, SHAPE_TREE, false},
    {"loop", 10e-6, SHAPE_LOOP, false},
    {"yielding", 100e-6, SHAPE_YIELDING, false},
    {"blocking", 3600, SHAPE_BLOCKING, false},
    {"high-priority", 1e-3, SHAPE_URGENT, false},
    {"sleeping", 0, SHAPE_SLEEPING, false},
    {"stopped", 1e-3, SHAPE_INDEPENDENT, true},
};

static const struct load *load_find(const char *name, const struct load *further,
                                    const struct runtime *runtime)
{
    if (strcmp(name, further->name) == 0)
        return further;
    for (size_t i = 0; i < sizeof loads / sizeof *loads; i++)
        if (strcmp(name, loads[i].name) == 0 && runtime->submit[loads[i].shape])
            return &loads[i];
    die(EXIT_USAGE, "this program has no load '%s'; " USAGE, name);
}

/* The index of the word in a list that ends in NULL. */
static unsigned choose(const char *word, const char *const *choices)
{
    for (unsigned i = 0; choices[i]; i++)
        if (strcmp(word, choices[i]) == 0)
            return i;
    die(EXIT_USAGE, "there is no choice '%s'; " USAGE, word);
}

struct noisy_case case_parse(int argc, char **argv, const struct runtime *runtime)
{
    static const struct option known[] = {
        {"clients", required_argument, NULL, 'c'},
        {"user", required_argument, NULL, 'u'},
        {"plugin", required_argument, NULL, 'p'},
        {"ms", required_argument, NULL, 'm'},
        {0},
    };
    struct noisy_case noisy = {.neighbours = 1, .seconds = 1};
    bool is_other_user = geteuid() == 0;
    for (int option; (option = getopt_long(argc, argv, ":", known, NULL)) != -1;) {
        if (option == 'c')
            noisy.neighbours = (unsigned)parse_number("K", optarg, 1, MAX_NEIGHBOURS);
        else if (option == 'u')
            is_other_user = choose(optarg, (const char *[]){"same", "other", NULL});
        else if (option == 'p')
            noisy.plugin = choose(optarg, (const char *[]){"own", "kept", "trusted", NULL});
        else if (option == 'm')
            noisy.seconds = (double)parse_number("TIME", optarg, 1, MAX_MS) / 1e3;
        else
            die(EXIT_USAGE, USAGE);
    }
    if (argc - optind != 2)
        die(EXIT_USAGE, USAGE);
    noisy.loads[VICTIM] = load_find(argv[optind], &latency, runtime);
    noisy.loads[NEIGHBOUR] = load_find(argv[optind + 1], &none, runtime);
    if (noisy.loads[VICTIM]->is_stopped || noisy.loads[VICTIM]->shape == SHAPE_SLEEPING)
        die(EXIT_USAGE, "a victim must have work, and '%s' has none", argv[optind]);
    if (noisy.loads[NEIGHBOUR]->is_stopped && noisy.plugin == PLUGIN_TRUSTED)
        die(EXIT_USAGE, "a trusted plugin has no host to stop");
    if (noisy.loads[NEIGHBOUR]->is_stopped && noisy.plugin == PLUGIN_KEPT && !is_other_user)
        die(EXIT_USAGE, "the victim would get a new host, which lacks what it has set up");
    if (is_other_user && geteuid() != 0)
        die(EXIT_USAGE, "only root can make the neighbour another user");
    if (noisy.loads[NEIGHBOUR] == &none)
        noisy.neighbours = 0;
    noisy.neighbour_user = is_other_user ? NOBODY : geteuid();
    return noisy;
}
