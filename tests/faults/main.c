/*
 * The fault test: whatever becomes of a client or a host, the daemon serves the others and frees
 * what was left. The seed decides the faults and each client's work, and chance decides the timing.
 */
#include "tests/faults/arena.h"
#include "tests/faults/batch.h"
#include "tests/faults/census.h"
#include "tests/faults/quarry.h"
#include "tests/system/daemon.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    DEFAULT_FAULTS = 70,
    ONE_OF_EACH = FAULT_AMBUSH - FAULT_ANYWHERE + MOMENTS,
    FAULTS_BETWEEN_AUDITS = 500,
    PATIENCE_SECONDS = 90, /* only a hang takes this long */
    GLANCE_US = 2000,
};

static const char *const fault_names[FAULTS] = {
    [FAULT_ANYWHERE] = "anywhere",          [FAULT_STARTING] = "while starting",
    [FAULT_HOLDING] = "holding buffers",    [FAULT_IN_RECORD] = "inside a record",
    [FAULT_IN_FRAME] = "inside a frame",    [FAULT_AFTER_FORK] = "after a fork",
    [FAULT_RING_NOISE] = "noise in a ring", [FAULT_TABLE_NOISE] = "noise in a table",
    [FAULT_OWN_HOST] = "with its host",     [FAULT_SHARED_HOST] = "the shared host",
    [FAULT_AMBUSH] = "at a transition",     [FAULT_OWN_LAUNCHER] = "with its launcher",
    [FAULT_HUNG] = "hung kernels",
};

static char hang_message[128];

static void report_hang(int number)
{
    (void)number;
    _exit(write(STDERR_FILENO, hang_message, strlen(hang_message)) < 0 ? 2 : EXIT_FAILURE);
}

static void be_patient(int faults, const char *what)
{
    snprintf(hang_message, sizeof hang_message, "faults: a hang after %d faults: %s\n", faults,
             what);
    alarm(PATIENCE_SECONDS);
}

/* No event tells that the daemon has finished tidying up. */
static struct census audit(struct arena *arena, const struct census *start)
{
    gint64 deadline = g_get_monotonic_time() + PATIENCE_SECONDS / 2 * G_USEC_PER_SEC;
    for (;;) {
        struct census now = census_take(arena->referee.connection);
        if (memcmp(&now, start, sizeof now) == 0)
            return now;
        if (g_get_monotonic_time() > deadline) {
            census_print(&now, "left", stderr);
            die("the daemon's counts are not back at their start");
        }
        usleep(GLANCE_US);
    }
}

/* The daemon does not count a host whose session has ended first. */
static void check_host_deaths(const struct client *referee)
{
    phl_status *status;
    MUST(phl_status_get(referee->connection, &status));
    const struct board *board = referee->board;
    if (status->host_deaths > board->hosts_killed || status->host_deaths < board->shared_kills / 2)
        die("%" PRIu64 " hosts died, and %" PRIu64 " were killed", status->host_deaths,
            board->hosts_killed);
    phl_status_free(status);
}

static void print_report(const struct board *board, unsigned dealt[FAULTS][FATES])
{
    printf("%-18s%8s%18s%21s\n", "", "killed", "stopped, killed", "stopped, continued");
    for (enum fault fault = FAULT_ANYWHERE; fault < FAULTS; fault++)
        printf("%-18s%8u%18u%21u\n", fault_names[fault], dealt[fault][FATE_KILLED],
               dealt[fault][FATE_STOPPED_AND_KILLED], dealt[fault][FATE_STOPPED_AND_CONTINUED]);
    printf("right results: %" PRIu64 " of healthy clients and %" PRIu64 " of victims; %" PRIu64
           " failed with %" PRIu64 " hosts\n",
           board->healthy_results, board->victims_results, board->lost_with_host,
           board->hosts_killed);
}

static void deal_faults(struct arena *arena, int faults)
{
    unsigned dealt[FAULTS][FATES] = {0};
    client_load(&arena->referee, PHL_KEEP);
    const struct census start = census_take(arena->referee.connection);
    census_print(&start, "at the start", stdout);
    struct census end = start;
    for (int done = 0; done < faults;) {
        arena_open(arena);
        do {
            /* One of each first, so that a short run leaves none out. */
            enum fault fault = MIN(FAULT_ANYWHERE + done, FAULT_AMBUSH);
            if (done >= ONE_OF_EACH)
                fault = g_rand_int_range(arena->referee.random, FAULT_ANYWHERE, FAULTS);
            be_patient(done, fault_names[fault]);
            dealt[fault][arena_strike(arena, fault)]++;
        } while (++done < faults && done % FAULTS_BETWEEN_AUDITS != 0);
        be_patient(done, "the audit");
        arena_close(arena);
        batch_check(&arena->referee, PLACE_SHARED); /* so that it has a host, as at the start */
        quarry_kill_detached_host(&arena->referee);
        end = audit(arena, &start);
    }
    check_host_deaths(&arena->referee);
    alarm(0);
    census_print(&end, "at the end  ", stdout);
    print_report(arena->referee.board, dealt);
    ambush_report(&arena->ambushes, faults >= ONE_OF_EACH);
}

int main(int argc, char **argv)
{
    int seed = 0;
    int faults = DEFAULT_FAULTS;
    const GOptionEntry entries[] = {
        {"seed", 0, 0, G_OPTION_ARG_INT, &seed, "Choose the faults with this seed", "N"},
        {"faults", 0, 0, G_OPTION_ARG_INT, &faults, "Deal this many", "N"},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(
        context, "Kills, stops and corrupts the clients and hosts of a private daemon.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc > 1 || faults < 1) {
        fprintf(stderr, "faults: %s\n", error ? error->message : "see --help for the usage");
        return 2;
    }

    unsetenv("PHALANSTERY_TRANSPORT");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = report_hang}, NULL);
    struct test_daemon daemon;
    unsigned worker_count = 2 + (unsigned)seed % 3;
    char workers[32];
    snprintf(workers, sizeof workers, "--workers=%u", worker_count);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    /* However slow the machine is, the daemon must have no reason to kill a host itself. */
    const char *const options[] = {workers, "--grace=600", "--start-timeout=600", NULL};
    struct board *board =
        mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        test_daemon_start(&daemon, options) < 0)
        die("cannot start");
    board->referee = getpid();
    struct arena arena = {
        .socket = daemon.socket,
        .workers = worker_count,
        .referee = {.board = board, .results = &board->healthy_results, .random = random},
    };
    client_connect(&arena.referee, daemon.socket, 0);
    deal_faults(&arena, faults);
    client_disconnect(&arena.referee);
    int status = test_daemon_stop(&daemon);
    if (status != 0)
        die("the daemon ended with the status %d", status);
    printf("the daemon came through %d faults from seed %d\n", faults, seed);
    return EXIT_SUCCESS;
}
