/* The single-threaded plugin "single". */
#include "tests/hosts/single.h"

#include <phalanstery/plugin.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pid_t first_thread;

static int init(void)
{
    first_thread = gettid();
    return 0;
}

static void fini(void)
{
    fprintf(stderr, "fini on the %s thread\n", gettid() == first_thread ? "same" : "wrong");
}

static phl_step pid(phl_job *job)
{
    uint64_t number = (uint64_t)getpid();
    if (gettid() != first_thread)
        return phl_fail(job, EXDEV, "this is another thread than that of the init hook");
    return phl_return(job, &number, sizeof number);
}

/* Opening a FIFO waits for its other end. */
static phl_step meet(phl_job *job)
{
    const struct meeting *meeting = phl_args(job);
    int fd = open(meeting->path, meeting->mode | O_CLOEXEC);
    if (fd < 0)
        return phl_fail(job, errno, "cannot open the FIFO");
    close(fd);
    return pid(job);
}

static phl_step increment(phl_job *job)
{
    ++*(uint64_t *)phl_data(job, 0);
    return pid(job);
}

/* Polls for a child that blocks, and for one on the executor that its arguments name. */
static phl_step parent(phl_job *job)
{
    phl_outcome *children = phl_state(job);
    if (!children[0].bits) {
        phl_spawn(job, PHL_JOB(phl_kernel_named(job, "blocking")), &children[0]);
        phl_spawn(job, PHL_JOB(phl_kernel_named(job, "pid"), PHL_EXECUTOR(phl_args(job))),
                  &children[1]);
    }
    bool is_over =
        phl_peek(job, children[0]) != PHL_PENDING && phl_peek(job, children[1]) != PHL_PENDING;
    return is_over ? pid(job) : PHL_YIELD;
}

/* Returns how many such jobs this host has run before. */
static phl_step count(phl_job *job)
{
    static uint64_t runs;
    uint64_t before = runs++;
    return phl_return(job, &before, sizeof before);
}

static phl_step await_signal(phl_job *job)
{
    sigset_t set;
    int number;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    phl_progress(job, 1, 1);
    sigwait(&set, &number);
    phl_log(job, phl_canceled(job) ? "canceled" : "not canceled");
    return PHL_DONE;
}

static phl_step crash(phl_job *job)
{
    (void)job;
    abort();
}

/* Yields some times, and returns how many such jobs were under way in this host when it ended. */
static phl_step dawdle(phl_job *job)
{
    static uint64_t under_way;
    unsigned *steps = phl_state(job);
    under_way += *steps == 0;
    if (++*steps < 4)
        return PHL_YIELD;
    uint64_t count = under_way--;
    return phl_return(job, &count, sizeof count);
}

static phl_step meet_in_turn(phl_job *job)
{
    bool *has_waited = phl_state(job);
    phl_progress(job, 1 + *has_waited, 2);
    if (*has_waited)
        return meet(job);
    *has_waited = true;
    return phl_await_buffer(job, 0);
}

PHL_PLUGIN_WITH_FLAGS("single", PHL_SINGLE_THREADED, init, fini, PHL_KERNEL(pid), PHL_KERNEL(meet),
                      PHL_KERNEL(dawdle, PHL_STATE(unsigned)),
                      PHL_KERNEL(meet_in_turn, PHL_STATE(bool)), PHL_KERNEL(increment),
                      PHL_KERNEL(parent, PHL_STATE(phl_outcome[2])),
                      {.name = "blocking", .step = pid, PHL_FLAGS(PHL_BLOCKING)}, PHL_KERNEL(count),
                      PHL_KERNEL(await_signal), PHL_KERNEL(crash));
