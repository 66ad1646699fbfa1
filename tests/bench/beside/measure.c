/*
 * Takes a case through its stages. The process that measures never waits for a job: it reads the
 * board by the clock, and then kills both sides. So a victim that starves is a result.
 */
#include "examples/common/support.h"
#include "tests/bench/arithmetic.h"
#include "tests/bench/beside/board.h"
#include "tests/bench/beside/case.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WARM_UP_PART 0.05  /* of the time that is measured, for each side in turn */
#define STARVED_SHARE 0.01 /* of the work */
#define STARVED_WAIT 0.5   /* of the time that is measured */

enum {
    TRIAL_ROUNDS = 1 << 18,
    TRIALS = 9,
    SETUP_SECONDS = 60,
    MIN_PAUSE_US = 500,
    PAUSE_RANGE_US = 1000,
};

struct run {
    const struct noisy_case *noisy;
    const struct runtime *runtime;
    double round_seconds;
    pid_t clients[1 + MAX_NEIGHBOURS]; /* the victim is the first */
    unsigned client_count;
};

struct reading {
    double time;
    double work[2]; /* seconds, by side */
};

static double processor_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double time_a_round(void)
{
    double best = INFINITY;
    for (int i = 0; i < TRIALS; i++) {
        double start = processor_seconds();
        churn(0, TRIAL_ROUNDS);
        double took = processor_seconds() - start;
        best = took > 0 && took < best ? took : best;
    }
    return best / TRIAL_ROUNDS;
}

static void pause_for(double time)
{
    usleep((useconds_t)(time * 1e6));
}

static void make_board(const char *path, uid_t neighbour_user)
{
    int fd = path ? open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (path && (fd < 0 || ftruncate(fd, sizeof *board) < 0 ||
                 fchown(fd, neighbour_user, (gid_t)-1) < 0 || close(fd) < 0))
        die(EXIT_FAILURE, "cannot make %s: %s", path, strerror(errno));
    int error = board_map(path);
    if (error)
        die(EXIT_FAILURE, "cannot map the shared counters: %s", strerror(-error));
}

/* The pauses vary, so that the jobs keep step with no timer of a scheduler. */
static void probe(const struct run *run, const struct work *work)
{
    for (uint64_t i = 0; board->latency_count < MAX_LATENCIES; i++) {
        usleep(MIN_PAUSE_US + (useconds_t)(scramble(i) % PAUSE_RANGE_US));
        double start = seconds();
        board->submitted_at = start;
        run->runtime->submit[SHAPE_PROBE](work);
        double took = seconds() - start;
        if (board->stage > STAGE_MEASURING)
            break;
        board->submitted_at = 0;
        if (board->stage == STAGE_MEASURING) {
            board->latencies[board->latency_count] = took;
            board->latency_count++;
        }
    }
}

static void become(uid_t user)
{
    if (user == geteuid())
        return;
    /* The change clears the signal for the parent's death. */
    if (setgroups(0, NULL) < 0 || setresgid(user, user, user) < 0 ||
        setresuid(user, user, user) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        die(EXIT_FAILURE, "cannot become user %u: %s", user, strerror(errno));
}

__attribute__((noreturn)) static void be_client(const struct run *run, unsigned index)
{
    enum side side = index == 0 ? VICTIM : NEIGHBOUR;
    const struct load *load = run->noisy->loads[side];
    const struct work work = {(uint64_t)(load->job_seconds / run->round_seconds) + 1, side,
                              TREE_DEPTH};
    if (side == NEIGHBOUR)
        become(run->noisy->neighbour_user);
    pid_t host = run->runtime->prepare(load->shape);
    if (side == NEIGHBOUR)
        board->hosts[index - 1] = host;
    board->prepared++;
    board_await_stage(side == VICTIM ? STAGE_WARMING : STAGE_NEIGHBOUR);
    if (load->shape == SHAPE_PROBE)
        probe(run, &work);
    else
        while (board->stage != STAGE_OVER)
            run->runtime->submit[load->shape](&work);
    for (;;)
        pause();
}

static void check_clients(const struct run *run)
{
    for (unsigned i = 0; i < run->client_count; i++)
        if (waitpid(run->clients[i], NULL, WNOHANG) != 0) {
            board_set_stage(STAGE_OVER);
            die(EXIT_FAILURE, "the %s has failed", i == 0 ? "victim" : "neighbour");
        }
}

static bool all_have_prepared(const struct run *run)
{
    return board->prepared == run->client_count;
}

static bool neighbour_has_begun(const struct run *run)
{
    bool sleeps = board->sleepers > 0 && board->sleepers >= run->noisy->sleepers;
    return run->noisy->neighbours == 0 || sleeps || board_rounds(NEIGHBOUR) > 0;
}

static void await(const struct run *run, bool (*condition)(const struct run *), const char *what)
{
    double deadline = seconds() + SETUP_SECONDS;
    while (!condition(run)) {
        check_clients(run);
        if (seconds() > deadline)
            die(EXIT_FAILURE, "%s in %d seconds", what, SETUP_SECONDS);
        usleep(1000);
    }
}

static void signal_stopped_hosts(const struct noisy_case *noisy, int number)
{
    for (unsigned i = 0; noisy->loads[NEIGHBOUR]->is_stopped && i < noisy->neighbours; i++)
        if (board->hosts[i] > 0)
            kill(board->hosts[i], number);
}

/* A signal takes effect only when a thread of that process next runs. */
static bool hosts_have_stopped(const struct run *run)
{
    const struct noisy_case *noisy = run->noisy;
    for (unsigned i = 0; noisy->loads[NEIGHBOUR]->is_stopped && i < noisy->neighbours; i++) {
        char line[128];
        snprintf(line, sizeof line, "/proc/%d/stat", board->hosts[i]);
        FILE *status = fopen(line, "re");
        bool has_stopped = status && fgets(line, sizeof line, status) && strstr(line, ") T ");
        if (status)
            fclose(status);
        if (!has_stopped)
            return false;
    }
    return true;
}

static struct reading read_board(const struct run *run)
{
    return (struct reading){seconds(),
                            {(double)board_rounds(VICTIM) * run->round_seconds,
                             (double)board_rounds(NEIGHBOUR) * run->round_seconds}};
}

static void end_clients(const struct run *run)
{
    board_set_stage(STAGE_OVER);
    signal_stopped_hosts(run->noisy, SIGCONT);
    for (unsigned i = 0; i < run->client_count; i++)
        kill(run->clients[i], SIGKILL);
    for (unsigned i = 0; i < run->client_count; i++)
        waitpid(run->clients[i], NULL, 0);
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double percentile_us(const double *sorted, unsigned count, unsigned rank)
{
    return sorted[(count * rank + 99) / 100 - 1] * 1e6;
}

/* A job that had not ended counts with the time that it had waited. Returns whether one starved. */
static bool print_latency(double end, double duration)
{
    double *times = board->latencies;
    unsigned count = board->latency_count;
    double submitted_at = board->submitted_at;
    if (submitted_at > 0 && submitted_at < end && count < MAX_LATENCIES)
        times[count++] = end - submitted_at;
    if (count == 0)
        times[count++] = duration; /* the victim's own thread never ran */
    qsort(times, count, sizeof *times, compare_times);
    print("median %.0f us, 99th %.0f us, longest %.0f us of %u jobs",
          percentile_us(times, count, 50), percentile_us(times, count, 99),
          percentile_us(times, count, 100), count);
    return board->latency_count == 0 || times[count - 1] > STARVED_WAIT * duration;
}

static bool print_share(double victim, double neighbour)
{
    double share = victim > 0 ? victim / (victim + neighbour) : 0;
    print("share %.1f%%", 100 * share);
    return share < STARVED_SHARE;
}

static void report(const struct noisy_case *noisy, struct reading first, struct reading last)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        die(EXIT_FAILURE, "cannot count the processors: %s", strerror(errno));
    int cores = CPU_COUNT(&allowed);
    double duration = last.time - first.time;
    double victim = (last.work[VICTIM] - first.work[VICTIM]) / (duration * cores);
    double neighbour = (last.work[NEIGHBOUR] - first.work[NEIGHBOUR]) / (duration * cores);
    bool has_starved = noisy->loads[VICTIM]->shape == SHAPE_PROBE
                           ? print_latency(last.time, duration)
                           : print_share(victim, neighbour);
    print("; victim %.1f%% and neighbour %.1f%% of %d cores%s\n", 100 * victim, 100 * neighbour,
          cores, has_starved ? "; starved" : "");
}

void case_measure(const struct noisy_case *noisy, const struct runtime *runtime,
                  const char *board_path)
{
    struct run run = {noisy, runtime, time_a_round(), .client_count = 1 + noisy->neighbours};
    make_board(board_path, noisy->neighbour_user);
    for (unsigned i = 0; i < run.client_count; i++) {
        run.clients[i] = fork_child();
        if (run.clients[i] == 0)
            be_client(&run, i);
    }
    await(&run, all_have_prepared, "the clients did not get ready");
    if (board_path)
        unlink(board_path);

    board_set_stage(STAGE_NEIGHBOUR);
    await(&run, neighbour_has_begun, "no job of the neighbour began");
    pause_for(WARM_UP_PART * noisy->seconds);
    signal_stopped_hosts(noisy, SIGSTOP);
    await(&run, hosts_have_stopped, "the neighbour did not stop");
    board_set_stage(STAGE_WARMING);
    pause_for(WARM_UP_PART * noisy->seconds);

    board_set_stage(STAGE_MEASURING);
    struct reading first = read_board(&run);
    pause_for(noisy->seconds);
    struct reading last = read_board(&run);
    check_clients(&run);
    end_clients(&run);
    report(noisy, first, last);
}
