/* usage: jitter COMMAND...   Runs it while each core is taken away at random moments. */
#include "daemon/base/clock.h"
#include "daemon/runtime/thread/thread.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Mostly it only makes Linux choose another thread, and now and then the core stands still. */
static uint64_t longest_stall_ns(unsigned per_mille)
{
    return per_mille < 1 ? 8000000 : per_mille < 20 ? 1500000 : per_mille < 200 ? 150000 : 1000;
}

static void *disturb(void *unused)
{
    (void)unused;
    for (unsigned seed = (unsigned)gettid();;) {
        usleep(20 + (unsigned)rand_r(&seed) % 300);
        uint64_t longest = longest_stall_ns((unsigned)rand_r(&seed) % 1000);
        for (uint64_t end = now_ns() + (uint64_t)rand_r(&seed) % longest; now_ns() < end;)
            ;
    }
    return NULL;
}

static void start_on(int cpu)
{
    pthread_t thread;
    if ((errno = -thread_start_on(cpu, disturb, NULL, &thread)) ||
        (errno = pthread_setschedparam(thread, SCHED_FIFO, &(struct sched_param){1})))
        err(2, "cannot start a real-time thread on CPU %d", cpu);
}

int main(int argc, char **argv)
{
    cpu_set_t usable;
    pid_t command;
    int status;
    if (argc < 2)
        errx(2, "usage: jitter COMMAND...");
    if (sched_getaffinity(0, sizeof usable, &usable) < 0)
        err(2, "cannot tell which CPUs are usable");
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &usable))
            start_on(cpu);
    if ((errno = posix_spawnp(&command, argv[1], NULL, NULL, argv + 1, environ)) ||
        waitpid(command, &status, 0) < 0)
        err(2, "cannot run %s", argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
