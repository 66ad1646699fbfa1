/*
 * What kernels print. It goes to the program's streams, or once it is logged to a pipe that a
 * thread reads. Since a descriptor does not tell who wrote, each root that is under way gets all of
 * it, and what comes while there is none waits for the next.
 */
#pragma once

#include "daemon/host/root.h"

#include <stdio.h>

void output_start_logging(void);

/* For a root that is starting, and has RECORD_HEARS_OUTPUT. */
void output_add_listener(struct job *job);

void output_flush(struct job *job);

/*
 * Precedes the end of a root, so that what it printed comes before its outcome. A thread sees its
 * own job's bytes without the stream's lock.
 */
__attribute__((no_sanitize("thread"))) static inline void output_check(struct job *job)
{
    const volatile FILE *out = stdout; /* __fpending(), without the call */
    if (unlikely(out->_IO_write_ptr != out->_IO_write_base || root_of(job)->is_listening))
        output_flush(job);
}

/* For a signal handler. What has been read is passed on, and the rest stays for the monitor. */
void output_stop_reading(void);
