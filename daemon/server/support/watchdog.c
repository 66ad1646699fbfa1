#include "daemon/server/support/watchdog.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/thread/crash.h"
#include "daemon/server/support/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    TICKS_PER_LONG_STEP = 4,
    SHORTEST_TICK_NS = 1000000,
};

static void check_step(struct watchdog *watchdog, unsigned worker, struct step_snapshot step,
                       struct step_watch *watch)
{
    uint64_t now = now_ns();
    if (!step.job || worker >= watchdog->remote->worker_threads->cpu_slot_count ||
        step.count != watch->step) {
        *watch = (struct step_watch){.step = step.job ? step.count : 0, .since = now};
    } else if (!watch->overdue && now - watch->since >= *watchdog->long_step) {
        watch->overdue = step.job;
        watchdog->long_steps++;

        log_about(LOG_WARNING, &(struct log_subject){.job = step.job, .kernel = step.kernel},
                  "job %016" PRIx64 " has held worker %u for over %g s, in one step of %s",
                  step.job, worker, (double)*watchdog->long_step / NS_PER_SECOND, step.kernel);
    }
}

static void check_worker(struct worker_state *worker, void *watchdog)
{
    check_step(watchdog, worker->index, step_snapshot(worker->step), &worker->watch);
}

static void check_host(const struct host_step *step, void *watchdog)
{
    check_step(watchdog, step->worker, step->snapshot, step->watch);
}

static void tick_later(struct watchdog *watchdog)
{
    uint64_t period = *watchdog->long_step / TICKS_PER_LONG_STEP;
    period = period < SHORTEST_TICK_NS ? SHORTEST_TICK_NS : period;
    struct timeval delay = timeval_of(period < NS_PER_SECOND ? period : NS_PER_SECOND);
    event_add(watchdog->tick, &delay);
}

/*
 * It ticks once more after a worker has woken it. Otherwise each step of a blocking kernel would
 * wake the loop.
 */
static void tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct watchdog *watchdog = context;
    workers_visit(check_worker, watchdog);
    bool has_lent = remote_visit_steps(watchdog->remote, check_host, watchdog);
    trimmer_schedule(watchdog->trimmer);
    if (what != EV_TIMEOUT || has_lent || !workers_set_wake_hook(&watchdog->wake_hook))
        tick_later(watchdog);
}

/* Runs on the worker that has woken. */
static void worker_woke(struct work *wake_hook)
{
    event_active(container_of(wake_hook, struct watchdog, wake_hook)->tick, EV_READ, 0);
}

bool watchdog_init(struct watchdog *watchdog, struct remote *remote, const uint64_t *long_step,
                   struct trimmer *trimmer)
{
    *watchdog = (struct watchdog){
        .long_step = long_step,
        .tick = event_new(remote->loop, -1, 0, tick, watchdog),
        .remote = remote,
        .trimmer = trimmer,
        .wake_hook.run = worker_woke,
    };
    if (!watchdog->tick)
        return false;
    tick_later(watchdog);
    return true;
}

void watchdog_deinit(struct watchdog *watchdog)
{
    workers_set_wake_hook(NULL);
    if (watchdog->tick)
        event_free(watchdog->tick);
}

struct search {
    phl_id job;
    uint64_t age;
};

static void note_age(struct search *search, struct step_snapshot step,
                     const struct step_watch *watch)
{
    if (watch->overdue == search->job && watch->step == step.count && step.job == search->job)
        search->age = now_ns() - watch->since;
}

static void search_worker(struct worker_state *worker, void *search)
{
    note_age(search, step_snapshot(worker->step), &worker->watch);
}

static void search_host(const struct host_step *step, void *search)
{
    note_age(search, step->snapshot, step->watch);
}

uint64_t watchdog_overdue(struct watchdog *watchdog, phl_id job)
{
    struct search search = {job, 0};
    if (watchdog->long_steps > 0) {
        workers_visit(search_worker, &search);
        remote_visit_steps(watchdog->remote, search_host, &search);
    }
    return search.age;
}

/* A signal handler. With these conversions, glibc's snprintf() neither locks nor allocates. */
static void report_crash(const siginfo_t *info, void *interrupted)
{
    (void)interrupted;
    int signal = info->si_signo;
    char line[PHL_NAME_MAX + 128];
    phl_id job = atomic_load(&this_worker.own_step.job);
    int size = job ? snprintf(line, sizeof line,
                              "%scrashed with SIG%s in the kernel %s, job %016" PRIx64 "\n",
                              log_crash_prefix(), sigabbrev_np(signal),
                              atomic_load(&this_worker.own_step.kernel), job)
                   : snprintf(line, sizeof line, "%scrashed with SIG%s outside any job\n",
                              log_crash_prefix(), sigabbrev_np(signal));
    for (int i = 0; i < size - 1; i++)
        if (line[i] < ' ' || line[i] > '~')
            line[i] = '?';
    (void)!write(STDERR_FILENO, line, (size_t)size);
}

void watchdog_report_crashes(void)
{
    crash_report_to(report_crash);
}
