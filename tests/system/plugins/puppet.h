/*
 * What a test and a puppet kernel say to each other. The kernel connects to the socket that its
 * arguments name and announces each step. It then answers calls until one ends the step.
 */
#pragma once

#include <phalanstery/plugin.h>

enum operation {
    /* From the kernel. */
    BEGIN_STEP = 1,
    BEGIN_CLEANUP,
    /* From the test. This one has no answer. */
    END_STEP,
    /* Copy bytes out of a buffer and into it. */
    CALL_LOOK,
    CALL_SCRIBBLE,
    /* Spawns `first` children that do nothing, on ranges that grow by `second` bytes each. */
    CALL_LEND_RANGES,
    /* The functions of the same names. */
    CALL_JOB_ID,
    CALL_WORKER,
    CALL_WORKER_COUNT,
    CALL_CANCELED,
    CALL_RETURN,
    CALL_FAIL,
    CALL_LOG,
    CALL_PROGRESS,
    CALL_BUFFER_COUNT,
    CALL_DATA,
    CALL_SIZE,
    CALL_ROWS,
    CALL_STRIDE,
    CALL_RESIZE,
    CALL_RELEASE,
    CALL_TAKE,
    CALL_CREATE,
    CALL_AWAIT_BUFFER,
    CALL_POLL_BUFFER,
    CALL_KERNEL_NAMED,
    CALL_HELD_RANGE,
    CALL_SPAWN,
    CALL_AWAIT,
    CALL_AWAIT_ANY,
    CALL_JOIN,
    CALL_DEPENDENCY,
    CALL_PEEK,
    CALL_PEEK_RESULT,
    CALL_PEEK_MESSAGE,
    CALL_PEEK_ORIGIN,
    CALL_FAIL_AS,
    CALL_CANCEL_CHILD,
    CALL_DROP,
    CALL_FREE_HANDLE,
    CALL_POLL_OUTCOME,
    CALL_SET_CLEANUP, /* to a hook that answers calls, or to none */
    CALL_TIMER_NEW,
    CALL_PROMISE_NEW,
    /* These run on a thread that the daemon does not know. */
    CALL_PROMISE_CANCELED,
    CALL_PROMISE_DONE,
    CALL_PROMISE_FAIL,
};

/* It comes back as the answer, with `result` and the outputs filled in. */
struct call {
    enum operation operation;
    uint64_t first;
    uint64_t second;
    uint64_t result;
    phl_outcome outcome;
    phl_range range;
    phl_promise *promise;
    char bytes[2048]; /* text, a result, or a child's arguments */
    phl_job_spec spec;
    phl_access accesses[8];
    phl_outcome after[8];
    char label[32];
    char executor[32];
};

struct puppet_state {
    int socket; /* 0 before the first step */
};

phl_step puppet(phl_job *job);
void puppet_hang_up(phl_job *job);
void puppet_clean_up(phl_job *job); /* answers calls as a step does, and then hangs up */
