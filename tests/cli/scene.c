/*
 * usage: scene PLUGIN TEXT COUNT
 * Leaves a job in each of several states and prints "ROLE ID" for each, adds COUNT jobs that wait,
 * prints an empty line, and keeps it all so until its standard input ends. The job that fails has
 * TEXT as its label and its message.
 */
#include "tests/cli/client.h"

#include <phalanstery/inspect.h>

#include <inttypes.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static phl_connection *connection;

static phl_id id_of(phl_outcome outcome)
{
    phl_id id;
    check(phl_outcome_id(outcome, &id));
    return id;
}

static phl_outcome cast(const char *role, const phl_job_spec *spec)
{
    phl_outcome outcome;
    check(phl_submit(connection, spec, &outcome));
    printf("%s %016" PRIx64 "\n", role, id_of(outcome));
    return outcome;
}

/* No outcome tells of a change of phase, so this asks until it is there. */
static void await_phase(phl_outcome outcome, int phase, uint64_t progress)
{
    for (bool reached = false; !reached; sched_yield()) {
        phl_job_info *info;
        check(phl_job_info_get(connection, id_of(outcome), &info));
        reached = info->phase == phase && info->progress_done == progress;
        phl_job_info_free(info);
    }
}

static void add_ended_jobs(const char *text, phl_outcome gate)
{
    phl_kernel echo = kernel_named(connection, "scene.echo");
    const unsigned char bytes[] = {0x00, 0x2a, 0xff};
    phl_outcome done = cast("done", PHL_JOB(echo, PHL_ARGS(bytes), PHL_FLAGS(PHL_DETACHED),
                                            PHL_PRIORITY(PHL_PRIORITY_HIGH)));
    phl_outcome failed = cast("failed", PHL_JOB(kernel_named(connection, "scene.fail"),
                                                PHL_ARGS_AT(text, strlen(text)), PHL_LABEL(text)));
    phl_outcome follower = cast("follower", PHL_JOB(echo, PHL_AFTER(failed)));
    phl_outcome canceled = cast("canceled", PHL_JOB(echo, PHL_AFTER(gate)));
    check(phl_cancel(canceled));
    await_phase(done, PHL_ENDED, 0);
    await_phase(failed, PHL_ENDED, 0);
    await_phase(follower, PHL_ENDED, 0);
    await_phase(canceled, PHL_ENDED, 0);
}

static void add_waiting_jobs(unsigned long count, phl_outcome gate)
{
    phl_value value;
    phl_buffer held;
    check(phl_value_from(connection, NULL, 1 << 20, &value));
    check(phl_acquire(value, PHL_WRITE, &held, NULL));
    phl_access lazy = phl_use(value, PHL_READ | PHL_LAZY);
    await_phase(cast("parked", PHL_JOB(kernel_named(connection, "scene.park"), PHL_ACCESS(lazy))),
                PHL_WAITING, 3);

    phl_kernel echo = kernel_named(connection, "scene.echo");
    cast("gated", PHL_JOB(echo, PHL_AFTER(gate), PHL_LABEL("behind the gate")));
    for (unsigned long i = 0; i < count; i++)
        check(phl_submit(connection, PHL_JOB(echo, PHL_AFTER(gate)), NULL));
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    phl_outcome gate;
    check(phl_connect(NULL, &connection));
    check(phl_plugin_load(connection, argv[1], PHL_TRUSTED));
    check(phl_external_new(connection, &gate));
    add_ended_jobs(argv[2], gate);
    add_waiting_jobs(strtoul(argv[3], NULL, 10), gate);
    check(phl_flush(connection));
    putchar('\n');
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    phl_disconnect(connection);
    return 0;
}
