#include "tests/soak/chore.h"

#include "tests/system/daemon.h"

#include <inttypes.h>

const struct named_chore chores[CHORES] = {
    {"graphs", chore_graphs},       {"children", chore_children},     {"cancels", chore_cancels},
    {"failures", chore_failures},   {"timeouts", chore_timeouts},     {"timers", chore_timers},
    {"detached", chore_detached},   {"blocking", chore_blocking},     {"names", chore_names},
    {"loops", chore_loops},         {"partitions", chore_partitions}, {"files", chore_files},
    {"plugins", chore_plugins},     {"traces", chore_traces},         {"listings", chore_listings},
    {"executors", chore_executors},
};

void load(struct client *client, uint32_t flags)
{
    char path[PATH_MAX];
    MUST(phl_plugin_load(client->connection, test_build_path(path, "tests/soak/.libs/plugin.so"),
                         flags));
}

phl_outcome start(struct client *client, const char *kernel, const phl_job_spec *spec)
{
    phl_job_spec job = *spec;
    phl_outcome outcome;
    MUST(phl_kernel_find(client->connection, kernel, &job.kernel));
    MUST(phl_submit(client->connection, &job, &outcome));
    MUST(phl_kernel_free(job.kernel));
    return outcome;
}

void expect_code(phl_outcome outcome, int code)
{
    char result[PHL_RESULT_MAX];
    int found = phl_result(outcome, result, sizeof result);
    if (MIN(found, 0) != code)
        die("an outcome has the code %d instead of %d: %s", found, code, phl_last_error());
    MUST(phl_outcome_free(outcome));
}

void expect_number(phl_outcome outcome, uint64_t number)
{
    uint64_t found = 0;
    if (MUST(phl_result(outcome, &found, sizeof found)) != sizeof found || found != number)
        die("a result is %" PRIu64 " instead of %" PRIu64, found, number);
    MUST(phl_outcome_free(outcome));
}
