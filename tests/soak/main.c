/*
 * The soak: under a mixed load of any length, every result is right, nothing hangs and nothing
 * grows. The seed decides each client's chores, and chance decides the timing.
 */
#include "tests/soak/crowd.h"
#include "tests/soak/sample.h"
#include "tests/system/daemon.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 90, /* only a hang takes this long */
    SETTLING_MINUTES = 2,  /* a shorter run does not judge the slow gauges */
    SAMPLES_MAX = 10000,
    GLANCE_US = 2000,
};

struct soak {
    double minutes;
    int share, count, seed;
    struct test_daemon daemon;
    struct census start;
    gint64 began;
};

static struct crowd *crowd;

static void say(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        _exit(EXIT_FAILURE);
}

static void report_hang(int number)
{
    (void)number;
    say("soak: a hang, with these chores unfinished:");
    for (size_t seat = 0; crowd && seat <= VISITORS; seat++) {
        const char *chore = crowd->doing[seat];
        say(" ");
        say(chore ? chore : "-");
    }
    say("\n");
    _exit(EXIT_FAILURE);
}

static double seconds_passed(const struct soak *soak)
{
    return (double)(g_get_monotonic_time() - soak->began) / G_USEC_PER_SEC;
}

/* The residents' tables of handles grow. */
static bool is_at_rest(const struct soak *soak, const struct census *now)
{
    const struct census *start = &soak->start;
    for (enum tally tally = 0; tally < TALLIES; tally++)
        if (tally != TALLY_MEMORY && now->counts[tally] != start->counts[tally])
            return false;
    return true;
}

/* No event tells that the daemon has finished tidying up. */
static struct census await_rest(const struct soak *soak)
{
    alarm(PATIENCE_SECONDS);
    double deadline = seconds_passed(soak) + PATIENCE_SECONDS / 2.0;
    for (;; usleep(GLANCE_US)) {
        crowd_tidy(crowd);
        struct census now = census_take(crowd->residents->connection);
        if (is_at_rest(soak, &now))
            return now;
        if (seconds_passed(soak) > deadline) {
            census_print(&soak->start, "at the start", stderr);
            census_print(&now, "left", stderr);
            die("the daemon does not come to rest");
        }
    }
}

static void load_until(const struct soak *soak, double end)
{
    do {
        alarm(PATIENCE_SECONDS);
        crowd_wave(crowd);
        alarm(0);
        double due = soak->share ? sample_seconds_used(soak->daemon.pid) * 100 / soak->share : 0;
        double pause = MIN(due, end) - seconds_passed(soak);
        if (pause > 0)
            g_usleep((gulong)(pause * G_USEC_PER_SEC));
    } while (seconds_passed(soak) < end);
}

static int width_of(enum gauge gauge)
{
    return 1 + (int)MAX(strlen(gauge_rules[gauge].title), strlen("charged"));
}

static void print_heading(void)
{
    printf("%18s", "");
    for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
        printf("%*s", width_of(gauge), gauge_rules[gauge].owner);
    printf("\n%7s%11s", "seconds", "jobs");
    for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
        printf("%*s", width_of(gauge), gauge_rules[gauge].title);
    putchar('\n');
}

static void print_row(const struct soak *soak, const struct sample *sample)
{
    phl_status *status;
    MUST(phl_status_get(crowd->residents->connection, &status));
    EXPECT(status->host_deaths == 0);
    printf("%7.0f%11" PRIu64, seconds_passed(soak), status->jobs_finished);
    phl_status_free(status);
    for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
        printf("%*" PRIu64, width_of(gauge), sample->values[gauge]);
    putchar('\n');
    fflush(stdout);
}

static bool judge(const struct soak *soak, const struct sample *samples)
{
    bool is_long = soak->minutes >= SETTLING_MINUTES;
    bool is_flat = true;
    for (enum gauge gauge = 0; gauge < GAUGES; gauge++) {
        const struct gauge_rule *rule = &gauge_rules[gauge];
        if ((is_long || !rule->is_slow) && gauge_has_grown(gauge, samples, soak->count)) {
            printf("\"%s %s\" has grown after the warm-up\n", rule->owner, rule->title);
            is_flat = false;
        }
    }
    if (is_flat && is_long)
        puts("all stayed flat after the warm-up");
    else if (is_flat)
        printf("descriptors, the daemon's threads and store bytes stayed flat; judging the rest "
               "takes %d minutes\n",
               SETTLING_MINUTES);
    return is_flat;
}

static bool run(struct soak *soak)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(soak->seed);
    struct sample *samples = g_new(struct sample, soak->count);
    soak->began = g_get_monotonic_time();
    alarm(PATIENCE_SECONDS);
    crowd = crowd_new(soak->daemon.socket, random);
    soak->start = census_take(crowd->residents->connection);
    crowd_rehearse(crowd);
    print_heading();
    for (int i = 0; i < soak->count; i++) {
        load_until(soak, 60 * soak->minutes * (i + 1) / soak->count);
        struct census census = await_rest(soak);
        samples[i] = sample_take(soak->daemon.pid, &census);
        print_row(soak, &samples[i]);
    }
    alarm(0);
    crowd_report(crowd);
    printf("it took %.0f%% of one core\n",
           100 * sample_seconds_used(soak->daemon.pid) / seconds_passed(soak));
    crowd_free(g_steal_pointer(&crowd));
    bool is_flat = judge(soak, samples);
    g_free(samples);
    return is_flat;
}

static bool parse(struct soak *soak, int argc, char **argv)
{
    const GOptionEntry entries[] = {
        {"minutes", 0, 0, G_OPTION_ARG_DOUBLE, &soak->minutes, "Run this long (0.04)", "N"},
        {"share", 0, 0, G_OPTION_ARG_INT, &soak->share,
         "Pause between waves, to use this much of one core in all (0: no pauses)", "PERCENT"},
        {"samples", 0, 0, G_OPTION_ARG_INT, &soak->count,
         "Take this many samples, at least 4 (one a minute, and at least 8 in a long run)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &soak->seed, "Choose the chores with this seed", "N"},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(
        context, "Puts a private daemon under a mixed load, and checks that nothing grows.");
    g_option_context_add_main_entries(context, entries, NULL);
    bool is_valid = g_option_context_parse(context, &argc, &argv, &error) && argc == 1 &&
                    soak->minutes > 0 && soak->share >= 0;
    if (is_valid && soak->count == 0)
        soak->count =
            soak->minutes < SETTLING_MINUTES ? 4 : (int)CLAMP(soak->minutes, 8, SAMPLES_MAX);
    if (is_valid && soak->count >= 4 && soak->count <= SAMPLES_MAX)
        return true;
    fprintf(stderr, "soak: %s\n", error ? error->message : "see --help for the usage");
    return false;
}

int main(int argc, char **argv)
{
    struct soak soak = {.minutes = 0.04};
    if (!parse(&soak, argc, argv))
        return 2;
    unsetenv("PHALANSTERY_TRANSPORT");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = report_hang}, NULL);
    /* However slow the machine is, the daemon must have no reason to kill a host. */
    const char *const options[] = {"--workers=2", "--blocking-threads=2", "--grace=600",
                                   "--start-timeout=600", NULL};
    if (test_daemon_start(&soak.daemon, options) < 0)
        die("cannot start the daemon");
    bool is_flat = run(&soak);
    int status = test_daemon_stop(&soak.daemon);
    if (status != 0)
        die("the daemon ended with the status %d", status);
    return is_flat ? EXIT_SUCCESS : EXIT_FAILURE;
}
