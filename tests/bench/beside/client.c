/* Each load submits without end, and only the connection's high-water mark holds it back. */
#include "tests/bench/beside/client.h"

#include "examples/common/support.h"
#include "tests/bench/arithmetic.h"
#include "tests/bench/beside/case.h"
#include "tests/bench/daemon.h"
#include "tests/bench/trial.h"

#include <phalanstery/inspect.h>

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLUGIN_FILE "beside_kernels"

enum {
    CHECK_EVERY = 256, /* jobs */
};

static const struct {
    const char *kernel;
    size_t high_water; /* 0 for the default */
} shapes[SHAPE_COUNT] = {
    [SHAPE_PROBE] = {"beside.compute", 0},      [SHAPE_INDEPENDENT] = {"beside.compute", 0},
    [SHAPE_CHAIN] = {"beside.compute", 0},      [SHAPE_STENCIL] = {"beside.compute", 0},
    [SHAPE_TREE] = {"beside.tree", 4},          [SHAPE_LOOP] = {"beside.loop", 4},
    [SHAPE_SLEEPING] = {"beside.sleeping", 64}, [SHAPE_YIELDING] = {"beside.yielding", 64},
    [SHAPE_BLOCKING] = {"beside.blocking", 64}, [SHAPE_URGENT] = {"beside.compute", 0},
};

static const char *socket_path;
static char board_path[PATH_MAX];
static enum plugin_mode plugin_mode;

static struct trial session;
static phl_kernel kernel;
static phl_value rows[2][STENCIL_WIDTH];
static phl_value elements;

static pid_t prepare(enum shape shape)
{
    const phl_connect_spec spec = {sizeof spec, socket_path, shapes[shape].high_water, 0};
    must(phl_connect_with(&spec, &session.connection));
    if (plugin_mode == PLUGIN_OWN)
        trial_load(&session, PLUGIN_FILE);
    kernel = trial_kernel(&session, shapes[shape].kernel);
    for (size_t row = 0; row < 2; row++)
        for (size_t i = 0; i < STENCIL_WIDTH; i++)
            must(phl_value_from(session.connection, NULL, sizeof(uint64_t), &rows[row][i]));
    must(phl_value_from(session.connection, NULL, LOOP_ELEMENTS * sizeof(uint64_t), &elements));
    return (pid_t)trial_call(&session, PHL_JOB(trial_kernel(&session, "beside.attach"),
                                               PHL_ARGS_AT(board_path, strlen(board_path) + 1)));
}

/* Follows one job at a time, so that a load whose jobs fail is not taken for one that starves. */
static void submit(const phl_job_spec *spec)
{
    static uint64_t count;
    static phl_outcome sample;
    bool is_due = count++ % CHECK_EVERY == 0;
    if (is_due && sample.bits && must(phl_poll(sample)) != PHL_PENDING) {
        await_done(sample);
        sample.bits = 0;
    }
    must(phl_submit(session.connection, spec, is_due && !sample.bits ? &sample : NULL));
}

static void submit_probe(const struct work *work)
{
    round_trip(session.connection, PHL_JOB(kernel, PHL_ARGS(*work)));
}

static void submit_independent(const struct work *work)
{
    submit(PHL_JOB(kernel, PHL_ARGS(*work)));
}

static void submit_urgent(const struct work *work)
{
    submit(PHL_JOB(kernel, PHL_ARGS(*work), PHL_PRIORITY(PHL_PRIORITY_HIGH)));
}

static void submit_writer(const struct work *work)
{
    submit(PHL_JOB(kernel, PHL_ARGS(*work), PHL_ACCESS(phl_write(elements))));
}

static void submit_stencil(const struct work *work)
{
    for (size_t row = 0; row < 2; row++)
        for (unsigned i = 0; i < STENCIL_WIDTH; i++)
            submit(
                PHL_JOB(kernel, PHL_ARGS(*work),
                        PHL_ACCESS(phl_read(rows[row][left_of(i)]), phl_read(rows[row][i]),
                                   phl_read(rows[row][right_of(i)]), phl_write(rows[1 - row][i]))));
}

static const struct runtime runtime = {
    prepare,
    {
        [SHAPE_PROBE] = submit_probe,
        [SHAPE_INDEPENDENT] = submit_independent,
        [SHAPE_CHAIN] = submit_writer,
        [SHAPE_STENCIL] = submit_stencil,
        [SHAPE_TREE] = submit_independent,
        [SHAPE_LOOP] = submit_writer,
        [SHAPE_SLEEPING] = submit_independent,
        [SHAPE_YIELDING] = submit_independent,
        [SHAPE_BLOCKING] = submit_independent,
        [SHAPE_URGENT] = submit_urgent,
    },
};

static void keep_plugin(void)
{
    struct trial loader = {.plugin_flags =
                               PHL_KEEP | (plugin_mode == PLUGIN_TRUSTED ? PHL_TRUSTED : 0)};
    must(phl_connect(socket_path, &loader.connection));
    trial_load(&loader, PLUGIN_FILE);
    phl_disconnect(loader.connection);
}

/* Trusted steps that sleep take every worker, but the last perhaps only after the victim's start.
 */
static unsigned count_workers_to_hold(void)
{
    phl_connection *connection;
    phl_status *status;
    must(phl_connect(socket_path, &connection));
    must(phl_status_get(connection, &status));
    unsigned workers = (unsigned)MIN(status->workers, shapes[SHAPE_SLEEPING].high_water);
    phl_status_free(status);
    phl_disconnect(connection);
    return workers;
}

/* Gives the socket to that user alone. The daemon's is root, who needs no permission. */
static void admit_user(const char *folder, uid_t user)
{
    if (chmod(folder, 0711) < 0 || chown(socket_path, user, (gid_t)-1) < 0)
        die(EXIT_FAILURE, "cannot open the socket to user %u: %s", user, strerror(errno));
}

void beside_run(int argc, char **argv)
{
    struct noisy_case noisy = case_parse(argc, argv, &runtime);
    plugin_mode = noisy.plugin;
    socket_path = daemon_start();
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", socket_path);
    const char *folder = dirname(copy);
    snprintf(board_path, sizeof board_path, "%s/board", folder);
    if (noisy.neighbour_user != geteuid())
        admit_user(folder, noisy.neighbour_user);
    if (plugin_mode != PLUGIN_OWN)
        keep_plugin();
    if (plugin_mode == PLUGIN_TRUSTED)
        noisy.sleepers = count_workers_to_hold();
    case_measure(&noisy, &runtime, board_path);
}
