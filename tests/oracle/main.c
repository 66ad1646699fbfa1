/*
 * The property test: any program gives the result of running its jobs one by one.
 *
 * Each program runs on the pool over one transport and on the debug scheduler over the other. Seeds
 * come in batches, and each batch gets fresh daemons, whose number of workers and scheduler's seed
 * follow from the batch's number.
 */
#include "tests/oracle/generate.h"
#include "tests/oracle/interpret.h"
#include "tests/oracle/print.h"
#include "tests/oracle/run.h"

#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    BATCH_SIZE = 100,
    DEFAULT_PROGRAMS = 300, /* and enough to reach every feature */
};

enum scheduler {
    SCHEDULER_POOL,
    SCHEDULER_DEBUG,
    SCHEDULER_COUNT,
};

static const char *const scheduler_names[] = {"pool", "debug"};

struct campaign {
    gint64 first_seed;
    gint64 programs;
    gint64 repeats;
    char *only; /* the name of a scheduler, or NULL */
    gboolean trusted;
    gboolean keep_going;
    const char *command;
    uint64_t runs;
    uint64_t failures;
    struct coverage coverage;
    struct program program;
    struct trace trace;
};

struct batch {
    enum scheduler scheduler;
    uint32_t first_seed;
    uint32_t count;
    char option[48]; /* of the daemon */
    struct rig rig;
};

static enum transport transport_of(const struct batch *batch, uint32_t seed)
{
    return (seed + batch->scheduler) % TRANSPORT_COUNT;
}

/* The debug scheduler's order depends on all that its daemon has run. The pool's is up to luck. */
static void print_replay(const struct campaign *campaign, const struct batch *batch, uint32_t seed)
{
    const char *folder = getenv("PHL_TEST_BUILDDIR");
    fprintf(stderr, "replay: PHL_TEST_BUILDDIR=%s %s%s --scheduler %s ", folder ? folder : ".",
            campaign->command, campaign->trusted ? " --trusted" : "",
            scheduler_names[batch->scheduler]);
    if (batch->scheduler == SCHEDULER_DEBUG)
        fprintf(stderr, "--seed %" PRIu32 " --programs %" PRIu32 " --repeat %" PRId64 "\n",
                batch->first_seed, seed - batch->first_seed + 1, campaign->repeats);
    else
        fprintf(stderr, "--seed %" PRIu32 " --programs 1 --repeat 1000\n", seed);
}

static bool check_once(struct campaign *campaign, const struct batch *batch)
{
    const struct program *program = &campaign->program;
    enum transport transport = transport_of(batch, program->seed);
    char difference[DIFFERENCE_SIZE];
    campaign->runs++;
    if (run(&batch->rig, transport, program, &campaign->trace, difference) &&
        interpret(program, &campaign->trace, &campaign->coverage, difference))
        return true;
    print_program(program, &campaign->trace, stderr);
    fprintf(stderr, "oracle: seed %" PRIu32 " differs with %s over the %s: %s\n", program->seed,
            batch->option, transport == TRANSPORT_RINGS ? "rings" : "socket", difference);
    print_replay(campaign, batch, program->seed);
    return false;
}

/* Returns how many programs it came to. It stops at one that fails, which may spoil the daemon. */
static uint32_t check_batch(struct campaign *campaign, struct batch *batch)
{
    uint32_t number = batch->first_seed / BATCH_SIZE;
    if (batch->scheduler == SCHEDULER_DEBUG)
        snprintf(batch->option, sizeof batch->option, "--scheduler=debug:%" PRIu32, number);
    else
        snprintf(batch->option, sizeof batch->option, "--workers=%" PRIu32, 2 + number % 3);
    if (!rig_start(&batch->rig, batch->option, !campaign->trusted))
        exit(EXIT_FAILURE);
    bool agrees = true;
    uint32_t done = 0;
    while (done < batch->count && agrees) {
        generate(&campaign->program, batch->first_seed + done++);
        for (gint64 i = 0; i < campaign->repeats && agrees; i++)
            agrees = check_once(campaign, batch);
    }
    if (!rig_stop(&batch->rig) || !agrees)
        campaign->failures++;
    return done;
}

static bool goes_on(const struct campaign *campaign)
{
    return campaign->keep_going || campaign->failures == 0;
}

static void check_range(struct campaign *campaign, enum scheduler scheduler, gint64 seed,
                        gint64 end)
{
    if (campaign->only && !g_str_equal(campaign->only, scheduler_names[scheduler]))
        return;
    while (seed < end && goes_on(campaign)) {
        struct batch batch = {.scheduler = scheduler, .first_seed = seed, .count = end - seed};
        seed += check_batch(campaign, &batch);
    }
}

static void check_all(struct campaign *campaign)
{
    gint64 end = campaign->first_seed + campaign->programs;
    for (gint64 seed = campaign->first_seed; seed < end && goes_on(campaign);) {
        gint64 batch_end = MIN(end, (seed / BATCH_SIZE + 1) * BATCH_SIZE);
        for (int scheduler = 0; scheduler < SCHEDULER_COUNT; scheduler++)
            check_range(campaign, scheduler, seed, batch_end);
        seed = batch_end;
    }
}

static const char *find_bad_option(const struct campaign *campaign, int argc)
{
    if (argc > 1)
        return "it takes options only; see --help";
    if (campaign->programs < 1 || campaign->repeats < 1)
        return "--programs and --repeat must be at least 1";
    if (campaign->first_seed < 0 || campaign->programs > UINT32_MAX - campaign->first_seed)
        return "seeds go from 0 to 4294967294";
    if (campaign->only && !g_str_equal(campaign->only, scheduler_names[SCHEDULER_POOL]) &&
        !g_str_equal(campaign->only, scheduler_names[SCHEDULER_DEBUG]))
        return "--scheduler must be pool or debug";
    return NULL;
}

static bool parse_options(struct campaign *campaign, int argc, char **argv)
{
    const GOptionEntry entries[] = {
        {"seed", 0, 0, G_OPTION_ARG_INT64, &campaign->first_seed, "Begin with this seed", "N"},
        {"programs", 0, 0, G_OPTION_ARG_INT64, &campaign->programs, "Check this many", "N"},
        {"repeat", 0, 0, G_OPTION_ARG_INT64, &campaign->repeats, "Run each this often", "N"},
        {"scheduler", 0, 0, G_OPTION_ARG_STRING, &campaign->only, "Use one alone", "pool|debug"},
        {"trusted", 0, 0, G_OPTION_ARG_NONE, &campaign->trusted, "Trust the plugin", NULL},
        {"keep-going", 0, 0, G_OPTION_ARG_NONE, &campaign->keep_going, "Go on after a difference",
         NULL},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, "Compares random programs on a private daemon with a "
                                          "sequential interpreter of docs/model.md.");
    g_option_context_add_main_entries(context, entries, NULL);
    const char *problem = g_option_context_parse(context, &argc, &argv, &error)
                              ? find_bad_option(campaign, argc)
                              : error->message;
    if (problem)
        fprintf(stderr, "oracle: %s\n", problem);
    return !problem;
}

int main(int argc, char **argv)
{
    static struct campaign campaign;
    campaign.programs = DEFAULT_PROGRAMS;
    campaign.repeats = 1;
    campaign.command = argv[0];
    if (!parse_options(&campaign, argc, argv))
        return 2;
    check_all(&campaign);
    if (campaign.failures) {
        fprintf(stderr, "oracle: %" PRIu64 " of %" PRIu64 " runs failed\n", campaign.failures,
                campaign.runs);
        return EXIT_FAILURE;
    }
    coverage_print(&campaign.coverage, stdout);
    printf("%" PRId64 " programs from seed %" PRId64 " agree with the model in %" PRIu64 " runs\n",
           campaign.programs, campaign.first_seed, campaign.runs);
    bool long_enough = campaign.programs >= DEFAULT_PROGRAMS && !campaign.only;
    return !long_enough || coverage_is_complete(&campaign.coverage, stderr) ? 0 : EXIT_FAILURE;
}
