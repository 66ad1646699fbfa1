#include "daemon/runtime/thread/thread.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    KERNEL_STACK = 8 << 20,
    RUNTIME_STACK = 2 << 20, /* with the stack for signals, and thread-local data */
    STACK_GUARD = 1 << 20,
};

struct start {
    void *(*run)(void *);
    void *context;
    int cpu;
};

struct cpu_mask thread_cpus;

static _Thread_local int own_cpu = CPU_ANY;
static _Thread_local const struct cpu_mask *own_cpus;

__attribute__((constructor)) static void read_cpus(void)
{
    sched_getaffinity(0, sizeof thread_cpus, thread_cpus.sets);
}

void thread_set_cpu(int cpu)
{
    own_cpu = cpu;
}

void thread_set_cpus(const struct cpu_mask *cpus)
{
    own_cpus = cpus;
}

void thread_unpin(void)
{
    sched_setaffinity(0, sizeof thread_cpus, thread_cpus.sets);
}

bool thread_is_pinned(void)
{
    struct cpu_mask mask;
    return sched_getaffinity(0, sizeof mask, mask.sets) != 0 ||
           !CPU_EQUAL_S(sizeof mask, mask.sets, thread_cpus.sets);
}

/* A host's cgroup may lack that processor. */
void thread_pin(void)
{
    if (own_cpu == CPU_ANY) {
        sched_setaffinity(0, sizeof thread_cpus, own_cpus ? own_cpus->sets : thread_cpus.sets);
        return;
    }
    struct cpu_mask mask;
    size_t size = CPU_ALLOC_SIZE((size_t)own_cpu + 1);
    CPU_ZERO_S(size, mask.sets);
    CPU_SET_S((size_t)own_cpu, size, mask.sets);
    sched_setaffinity(0, size, mask.sets);
}

static void *thread_main(void *context)
{
    struct start start = *(struct start *)context;
    free(context);
    thread_set_cpu(start.cpu);
    thread_pin();
    return start.run(start.context);
}

int thread_start_on(int cpu, void *(*run)(void *), void *context, pthread_t *thread)
{
    struct start *start = malloc(sizeof *start);
    if (!start)
        return -ENOMEM;
    *start = (struct start){run, context, cpu};
    pthread_attr_t attributes;
    size_t usual = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &usual);
    pthread_attr_setstacksize(&attributes, MAX(usual, KERNEL_STACK) + RUNTIME_STACK);
    pthread_attr_setguardsize(&attributes, STACK_GUARD);
    int code = pthread_create(thread, &attributes, thread_main, start);
    pthread_attr_destroy(&attributes);
    if (code)
        free(start);
    return -code;
}

/*
 * The pool has a thread on every core already. A team that spins at a barrier for a member without
 * a core waits a time slice each time. OpenBLAS, MKL and BLIS read the first variable too.
 */
void thread_limit_libraries(void)
{
    setenv("OMP_NUM_THREADS", "1", 0);       // NOLINT(concurrency-mt-unsafe): there is one thread
    setenv("OMP_WAIT_POLICY", "passive", 0); // NOLINT(concurrency-mt-unsafe)
}

static void do_nothing(int signal)
{
    (void)signal;
}

void thread_ignore_signal(int number)
{
    sigaction(number, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
}
