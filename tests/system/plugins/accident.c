#include "tests/system/plugins/accident.h"

#include <phalanstery/plugin.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static char load_script(void)
{
    const char *path = getenv(LOAD_SCRIPT);
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    char letter = 0;
    if (fd >= 0 && read(fd, &letter, 1) < 0)
        abort();
    if (fd >= 0)
        close(fd);
    return letter;
}

static void segfault(void)
{
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

/* It crashes, exits or hangs here, or fails in init. */
__attribute__((constructor)) static void construct(void)
{
    char letter = load_script();
    if (letter == 'c')
        segfault();
    if (letter == 'e')
        _exit(7);
    if (letter == 'h') {
        fputs("hanging\n", stderr);
        pause();
    }
}

static int init(void)
{
    return load_script() == 'f' ? -ENODEV : 0;
}

static void fini(void)
{
    char letter = load_script();
    if (letter == 'C')
        segfault();
    if (letter == 'H')
        pause();
}

enum {
    SCRIBBLE_MAX = 1 << 20
};

static volatile bool for_ever = true;

static size_t recurse(const volatile char *above) // NOLINT(misc-no-recursion): until it crashes
{
    volatile char frame[2048];
    frame[0] = *above;
    return for_ever ? recurse(frame) + (size_t)frame[0] : 0;
}

/* Fills the start of memory that the host shares with the daemon. It races on purpose. */
__attribute__((no_sanitize("thread"), noinline)) static void scribble(const char *name, int byte)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[512];
    while (maps && fgets(line, sizeof line, maps) && !strstr(line, name))
        continue;
    char *rest;
    uintptr_t start = strtoul(line, &rest, 16);
    uintptr_t end = strtoul(rest + 1, NULL, 16);
    end = end - start < SCRIBBLE_MAX ? end : start + SCRIBBLE_MAX;
    /* A sanitizer would see memset(). */
    for (volatile uint64_t *word = (uint64_t *)start; (uintptr_t)word < end; word++)
        *word = (uint8_t)byte * UINT64_C(0x0101010101010101);
    if (maps)
        fclose(maps);
}

/* The result is the process that it runs in. */
static phl_step pid(phl_job *job)
{
    uint64_t process = (uint64_t)getpid();
    return phl_return(job, &process, sizeof process);
}

/* Adds one to the first byte of its buffer, if it has one, and has the accident in its argument. */
static phl_step crash(phl_job *job)
{
    uint64_t accident = *(const uint64_t *)phl_args(job);
    if (phl_buffer_count(job) > 0)
        ++*(char *)phl_data(job, 0);
    if (accident == SEGFAULT)
        segfault();
    if (accident == ABORT)
        abort();
    if (accident == EXIT)
        exit(3);
    if (accident == THREAD_EXIT)
        pthread_exit(NULL);
    if (accident == OVERFLOW)
        recurse("");
    if (accident >= SCRIBBLE) {
        phl_log(job, "this message is overwritten");
        scribble("memfd:phalanstery-records", accident == SCRIBBLE ? 0x5a : 0);
        scribble("memfd:phalanstery-host", accident == SCRIBBLE ? 0x5a : 0);
    }
    if (accident == ERASE_AND_ABORT)
        abort();
    return PHL_DONE;
}

/* Waits, whatever it is told, for a promise that nobody keeps. */
static phl_step park(phl_job *job)
{
    phl_outcome *awaited = phl_state(job);
    phl_promise *promise;
    if (!awaited->bits && phl_promise_new(job, &promise, awaited) < 0)
        return phl_fail(job, ENOMEM, "cannot make a promise");
    return phl_await(job, *awaited);
}

static void say_cleanup(phl_job *job)
{
    (void)job;
    fputs("cleanup\n", stderr);
}

/* Never returns. Its progress is 1 from the start. */
static phl_step hog(phl_job *job)
{
    phl_progress(job, 1, 0);
    while (for_ever)
        pause();
    return PHL_DONE;
}

/* The same, and it keeps its core busy. */
static phl_step whirl(phl_job *job)
{
    phl_progress(job, 1, 0);
    while (for_ever)
        continue;
    return PHL_DONE;
}

/* Never ends. */
static phl_step dawdle(phl_job *job)
{
    phl_progress(job, 1, 0);
    return PHL_YIELD;
}

/* Takes longer than a worker waits for a core that it has recalled. */
static phl_step nap(phl_job *job)
{
    (void)job;
    usleep(3000);
    return PHL_DONE;
}

static uint64_t cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Computes for that many microseconds, or until it is canceled. */
static phl_step burn(phl_job *job)
{
    uint64_t end = cpu_time() + *(const uint64_t *)phl_args(job) * 1000;
    phl_progress(job, 1, 0);
    while (cpu_time() < end && !phl_canceled(job))
        continue;
    return PHL_DONE;
}

/* The same as a blocking kernel. */
static phl_step toil(phl_job *job)
{
    return burn(job);
}

/* Blocks. For that many microseconds of CPU time, it makes calls that a signal would interrupt. */
static phl_step fidget(phl_job *job)
{
    uint64_t end = cpu_time() + *(const uint64_t *)phl_args(job) * 1000;
    while (cpu_time() < end)
        if (usleep(1) < 0 || poll(NULL, 0, 0) < 0)
            return phl_fail(job, errno, "a call was interrupted");
    return PHL_DONE;
}

/* Has a child that hogs. */
static phl_step breed(phl_job *job)
{
    phl_spawn(job, PHL_JOB(phl_kernel_named(job, "hog")), NULL);
    return PHL_DONE;
}

PHL_PLUGIN_WITH_HOOKS("accident", init, fini, PHL_KERNEL(pid), PHL_KERNEL(crash),
                      PHL_KERNEL(park, PHL_STATE(phl_outcome), PHL_CLEANUP(say_cleanup)),
                      PHL_KERNEL(hog), PHL_KERNEL(whirl), PHL_KERNEL(dawdle), PHL_KERNEL(nap),
                      PHL_KERNEL(breed), PHL_KERNEL(burn),
                      PHL_KERNEL(toil, PHL_FLAGS(PHL_BLOCKING)),
                      PHL_KERNEL(fidget, PHL_FLAGS(PHL_BLOCKING)));
