/*
 * Lets a test be the kernel. A puppet is a real job whose kernel, in a host or the daemon, makes
 * each call of <phalanstery/plugin.h> that the test makes on the puppet's `phl_job`:
 *
 *     phl_job *job = PUPPET(WRITES(x));
 *     assert_ok(phl_resize(job, 0, 8));
 *     end_step(job, phl_await(job, SPAWN(job, "append", TEXT("a"), WRITES(phl_held(0)))));
 *
 * A call first waits for a step to begin. The step, and with it a worker, stays where it is until
 * the test ends it. phl_data() gives an address in that process, which is good only for comparing.
 */
#pragma once

#include "tests/system/shorthand.h"

#define PUPPET(...) submit_puppet(new_puppet(), PHL_JOB(kernels.puppet, __VA_ARGS__))
#define BLOCKER(...) submit_puppet(new_puppet(), PHL_JOB(kernels.blocking_puppet, __VA_ARGS__))
#define CHILD_PUPPET(parent, ...)                                                                  \
    spawn_puppet(parent, PHL_JOB(phl_kernel_named(parent, "puppet"), __VA_ARGS__))
#define SPAWN(parent, name, ...) spawn(parent, PHL_JOB(phl_kernel_named(parent, name), __VA_ARGS__))

phl_job *new_puppet(void);
phl_job *submit_puppet(phl_job *job, const phl_job_spec *spec);
phl_job *spawn_puppet(phl_job *parent, const phl_job_spec *spec);
phl_outcome spawn(phl_job *parent, const phl_job_spec *spec);

/* The handle of the client or the parent that made it. */
phl_outcome outcome_of(phl_job *job);

/* The daemon or the host. It waits for a step. */
pid_t process_of(phl_job *job);

/* Waits for the next step, unless one is under way, and returns `job`. */
phl_job *await_step(phl_job *job);
void end_step(phl_job *job, phl_step step);
void end_done(phl_job *job);
void end_failed(phl_job *job); /* with -EDOM */

/* Ends the step with PHL_WAIT, and returns once the daemon says that the job waits. */
void park(phl_job *job, phl_step step);

/* Only the kernel `tidy_puppet` stops in its cleanup hook. end_done() lets it go on. */
void await_cleanup(phl_job *job);

/* Whether the kernel has begun a step or its cleanup, and the test has not ended that. */
bool is_active(phl_job *job);

/* Waits, and says whether the job ended rather than take another step. */
bool ends_without_step(phl_job *job);

/* The bytes of a buffer, or NO_DATA. */
const char *seen_by(phl_job *job, size_t buffer);

/* Waits for the child, which this excuses, and returns what phl_peek_result() does. */
int await_result(phl_job *parent, phl_outcome child);

/* Writes through phl_data(), at the start of the buffer. */
void scribble(phl_job *job, size_t buffer, const char *text);

/*
 * Spawns many children that do nothing, each on a range of buffer 0 that is `growth` bytes longer
 * than the one before. Returns the code of the first phl_spawn() that fails, or 0.
 */
int lend_ranges(phl_job *job, uint32_t mode, phl_range first, size_t growth, size_t count);

/* A promise of `job`. Calls on it are made by a thread that is not one of the daemon's. */
phl_promise *new_promise(phl_job *job, phl_outcome *outcome);
