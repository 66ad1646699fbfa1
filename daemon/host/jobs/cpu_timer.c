#include "daemon/host/jobs/cpu_timer.h"

#include "daemon/base/clock.h"
#include "daemon/host/link/ipc.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* Programs must expect it at any time, it does nothing by default, and gdb passes it on. */
    TIMER_SIGNAL = SIGURG,
    /* Linux checks CPU timers at each tick, so the thread runs up to a tick longer. */
    SLICE_NS = 2000000,
    NAP_NS = 10000,
    NAPS_MAX = 2,
};

static _Thread_local struct cpu_timer *own;

void cpu_timer_start(struct cpu_timer *timer)
{
    if (atomic_load(&timer->exists) && !atomic_exchange(&timer->is_started, true))
        timer_settime(timer->id, 0, &(struct itimerspec){.it_value.tv_nsec = SLICE_NS}, NULL);
}

static bool lacks_core(const struct host_thread *thread)
{
    return thread->needs_permits || atomic_load(&thread->handoff.word) == HANDOFF_ALONE;
}

/* Linux may wake this thread beside a busy one, although `cpu` is about to be idle. */
static void move_to(int cpu)
{
    struct cpu_mask before;
    struct cpu_mask only;
    if (cpu == CPU_ANY || cpu == sched_getcpu() ||
        sched_getaffinity(0, sizeof before, before.sets) < 0 ||
        !CPU_ISSET_S((size_t)cpu, sizeof before, before.sets))
        return;
    CPU_ZERO_S(sizeof only, only.sets);
    CPU_SET_S((size_t)cpu, sizeof only, only.sets);
    sched_setaffinity(0, sizeof only, only.sets);
    sched_setaffinity(0, sizeof before, before.sets);
}

static struct thread_times read_times(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (struct thread_times){now_ns(), clock_ns(CLOCK_THREAD_CPUTIME_ID), usage.ru_nvcsw};
}

/*
 * Returns how long the thread has occupied a core since `from`. That is the elapsed time, which on
 * a busy machine exceeds its CPU time. If the thread has slept meanwhile, it is the CPU time.
 */
static uint32_t time_on_core(const struct thread_times *from)
{
    struct thread_times to = read_times();
    return (uint32_t)MIN(to.sleeps == from->sleeps ? to.wall - from->wall : to.cpu - from->cpu,
                         UINT32_MAX);
}

static void await_permit(struct cpu_timer *timer)
{
    struct handoff *permit = &timer->thread->permit;
    atomic_store(&timer->thread->computed_ns,
                 timer->has_stopped ? time_on_core(&timer->resumed) : 0);
    if (handoff_pass(permit, HANDOFF_LENT, HANDOFF_IDLE, SIDE_WORKER) != HANDOFF_LENT &&
        handoff_pass(permit, HANDOFF_ALONE, HANDOFF_IDLE, SIDE_WORKER) == HANDOFF_ALONE &&
        !ipc_try_ring_doorbell())
        handoff_pass(permit, HANDOFF_IDLE, HANDOFF_ALONE, SIDE_WORKER);
    handoff_await(permit, HANDOFF_IDLE, SIDE_HOST, false, NULL);
    if (atomic_load(&permit->word) == HANDOFF_LENT)
        move_to(atomic_load(&timer->thread->permit_cpu));
    /*
     * Lets the worker fall asleep first. Otherwise it stays runnable behind this thread until the
     * next tick, and no urgent task can wake it.
     */
    for (int i = 0; i < NAPS_MAX && atomic_load(&permit->word) == HANDOFF_LENT &&
                    !atomic_load(&permit->sleeps[SIDE_WORKER]);
         i++)
        shared_futex_wait(&permit->word, HANDOFF_LENT, now_ns() + NAP_NS);
    timer->resumed = read_times();
    timer->has_stopped = true;
}

static void expired(int signal, siginfo_t *info, void *interrupted)
{
    (void)signal, (void)interrupted;
    struct cpu_timer *timer = own;
    if (!timer || info->si_code != SI_TIMER)
        return;
    int code = errno;
    if (lacks_core(timer->thread) && atomic_load(&timer->thread->step.job))
        await_permit(timer);
    /* In this order, either this check sees that the core has gone or PREEMPT starts the timer. */
    atomic_store(&timer->is_started, false);
    if (lacks_core(timer->thread))
        cpu_timer_start(timer);
    errno = code;
}

void cpu_timers_handle_signal(void)
{
    const struct sigaction action = {.sa_sigaction = expired,
                                     .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigaction(TIMER_SIGNAL, &action, NULL);
}

void cpu_timer_init(struct cpu_timer *timer, struct host_thread *thread)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL};
    event._sigev_un._tid = gettid();
    own = timer;
    timer->thread = thread;
    atomic_store(&timer->exists, timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer->id) == 0);
    if (lacks_core(thread)) /* PREEMPT may have come before the timer existed */
        cpu_timer_start(timer);
}
