/* The plugin "probe", whose kernels look at the thread and the process around them, or upset them.
 */
#include <phalanstery/plugin.h>

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef NAME
#define NAME "probe"
#endif

struct text {
    char text[1024];
};

static const phl_field text_fields[] = {PHL_FIELD(struct text, text, PHL_TEXT)};

static phl_step answer(phl_job *job, long number)
{
    return phl_return(job, &number, sizeof number);
}

static phl_step shell(phl_job *job)
{
    int status = system(phl_args(job)); // NOLINT(cert-env33-c)
    return answer(job, WEXITSTATUS(status));
}

static phl_step say(phl_job *job)
{
    fputs(phl_args(job), stdout);
    return PHL_DONE;
}

static phl_step say_and_abort(phl_job *job)
{
    say(job);
    abort();
}

static phl_step pid(phl_job *job)
{
    return answer(job, getpid());
}

static phl_step count(phl_job *job)
{
    static long calls;
    return answer(job, ++calls);
}

static phl_step own_path(phl_job *job)
{
    Dl_info info;
    return dladdr(text_fields, &info) && puts(info.dli_fname) >= 0 ? PHL_DONE
                                                                   : phl_fail(job, ENOENT, "lost");
}

/* The number of processors, or -1 if a signal is blocked. */
static void *look_around(void *result)
{
    cpu_set_t cpus;
    sigset_t signals;
    sched_getaffinity(0, sizeof cpus, &cpus);
    pthread_sigmask(SIG_BLOCK, NULL, &signals);
    *(long *)result = sigisemptyset(&signals) ? CPU_COUNT(&cpus) : -1;
    return NULL;
}

static phl_step new_thread(phl_job *job)
{
    long result = 0;
    pthread_t thread;
    if (pthread_create(&thread, NULL, look_around, &result) == 0)
        pthread_join(thread, NULL);
    return answer(job, result);
}

static phl_step deep(phl_job *job)
{
    volatile char bytes[8 << 20];
    for (size_t i = sizeof bytes; i > 0; i -= 4096)
        bytes[i - 4096] = 1;
    return answer(job, bytes[0]);
}

static phl_step rounds_up(phl_job *job)
{
    volatile double one = 1;
    volatile double tiny = 1e-30;
    return answer(job, one + tiny > 1);
}

static void upset_thread(void)
{
    cpu_set_t cpus;
    sigset_t signals;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    fesetround(FE_UPWARD);
}

static phl_step meddle(phl_job *job)
{
    (void)job;
    upset_thread();
    return PHL_DONE;
}

#ifdef MEDDLES_AT_LOAD
__attribute__((constructor)) static void meddle_at_load(void)
{
    upset_thread();
}
#endif

/* Returns the signal that ends a child which reads the job's value. */
static phl_step fork_and_read(phl_job *job)
{
    const volatile char *data = phl_data(job, 0);
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        _exit(*data);
    waitpid(child, &status, 0);
    return answer(job, WTERMSIG(status));
}

static void deep_inside(volatile int *nowhere)
{
    nowhere[2] = 1; /* the faulting line */
}

static phl_step write_nowhere(phl_job *job)
{
    deep_inside(phl_state(job)); /* the calling line */
    return PHL_DONE;
}

static phl_step call_nowhere(phl_job *job)
{
    void (*volatile function)(void) = (void (*)(void))phl_state(job);
    function(); /* the null call */
    return PHL_DONE;
}

static phl_step spawn_crash(phl_job *job)
{
    phl_spawn(job, PHL_JOB(phl_kernel_named(job, "write_nowhere")), NULL);
    return PHL_DONE;
}

static phl_step overrun_heap(phl_job *job)
{
    volatile char *bytes = malloc(8);
    bytes[8 + phl_args_size(job)] = 1; /* the heap's overrun */
    free((char *)bytes);
    return PHL_DONE;
}

static phl_step overrun_value(phl_job *job)
{
    volatile char *bytes = phl_data(job, 0);
    bytes[phl_size(job, 0)] = 1; /* the value's overrun */
    return PHL_DONE;
}

/* Tells of its start as progress, and ends when it is canceled. */
static phl_step stuck_here(phl_job *job)
{
    phl_progress(job, 1, 2);
    while (!phl_canceled(job))
        usleep(1000);
    return PHL_DONE;
}

#define TEXT PHL_FIELDS(struct text, text_fields)

static void fini(void)
{
    if (getenv("PROBE_SAYS_GOODBYE"))
        puts("goodbye");
}

PHL_PLUGIN_WITH_HOOKS(
    NAME, NULL, fini, PHL_KERNEL(shell, TEXT),
    {.name = "blocking_shell", .step = shell, TEXT, PHL_FLAGS(PHL_BLOCKING)}, PHL_KERNEL(say, TEXT),
    PHL_KERNEL(say_and_abort, TEXT), PHL_KERNEL(pid), PHL_KERNEL(count), PHL_KERNEL(own_path),
    PHL_KERNEL(new_thread), PHL_KERNEL(deep),
    {.name = "blocking_deep", .step = deep, PHL_FLAGS(PHL_BLOCKING)}, PHL_KERNEL(rounds_up),
    {.name = "blocking_rounds_up", .step = rounds_up, PHL_FLAGS(PHL_BLOCKING)}, PHL_KERNEL(meddle),
    {.name = "blocking_meddle", .step = meddle, PHL_FLAGS(PHL_BLOCKING)}, PHL_KERNEL(fork_and_read),
    PHL_KERNEL(write_nowhere), PHL_KERNEL(call_nowhere), PHL_KERNEL(spawn_crash),
    PHL_KERNEL(overrun_heap), PHL_KERNEL(overrun_value), PHL_KERNEL(stuck_here));
