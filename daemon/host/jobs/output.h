/*
 * What kernels print. It goes to the program's streams or, once it is logged, to a pipe that a
 * thread reads. A pipe does not tell who wrote. So each root that is under way gets all of the
 * output in its log, and what comes while there is no such *listener* waits for the next.
 */
#pragma once

#include "daemon/runtime/job/job.h"

#include <stdio.h>

/* Redirects the standard streams and starts the thread. Further calls do nothing. */
void output_start_logging(void);

/* Makes a listener of a root that is starting and has RECORD_LOGS_OUTPUT. */
void output_add_listener(struct job *job);

/* The slow path of output_check(). */
void output_flush(struct job *job, bool is_listener);

/*
 * Flushes stdout before a root ends, so that what it printed comes before its outcome, and removes
 * it from the listeners. A thread sees the bytes of its own job without the stream's lock.
 */
__attribute__((no_sanitize("thread"))) static inline void output_check(struct job *job,
                                                                       bool is_listener)
{
    const volatile FILE *out = stdout; /* __fpending(), without the call */
    if (unlikely(out->_IO_write_ptr != out->_IO_write_base || is_listener))
        output_flush(job, is_listener);
}

/*
 * For a signal handler. Lets the thread pass on what it has read, and keeps it from reading more.
 * The monitor gets the rest.
 */
void output_stop_reading(void);
