#include "tests/faults/decoy.h"

#include "tests/faults/cell.h"

#include <phalanstery/plugin.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int open_pipe(const struct act_args *args, int fd, int mode)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", args->test, fd);
    int own = open(path, mode | O_CLOEXEC);
    if (own < 0)
        abort();
    return own;
}

static void report(const struct act_args *args)
{
    const struct note note = {args->role, getpid(), gettid()};
    int notes = open_pipe(args, args->notes, O_WRONLY);
    if (write(notes, &note, sizeof note) != sizeof note)
        abort();
    close(notes);
}

/* The test may single-step what follows the note, so that is kept short. The host is doomed. */
static void report_and_hold(const struct act_args *args)
{
    char byte;
    int go = open_pipe(args, args->go, O_RDONLY);
    report(args);
    while (read(go, &byte, 1) < 0 && errno == EINTR)
        continue;
}

static phl_step act(phl_job *job)
{
    const struct act_args *args = phl_args(job);
    uint64_t *stamp = phl_buffer_count(job) > 0 ? phl_data(job, 0) : &(uint64_t){0};
    if (args->cues & CUE_WRITES)
        *stamp = stamp_mix(*stamp, args->role, args->salt);
    phl_step step = args->cues & CUE_FAILS ? phl_fail(job, EDOM, "failed on cue")
                                           : phl_return(job, stamp, sizeof *stamp);
    (args->cues & CUE_HOLDS ? report_and_hold : report)(args);
    if (!(args->cues & CUE_BREEDS))
        return step;
    struct act_args child = *args;
    child.role = ROLE_CHILD;
    child.cues = CUE_HOLDS;
    phl_spawn(job, PHL_JOB(phl_self(job), PHL_ARGS(child)), NULL);
    return phl_join(job);
}

PHL_PLUGIN("decoy", PHL_KERNEL(act));
