/*
 * placement [ROUNDS]: how long a small job takes while long ones flood "default", first at high
 * priority among them, and then on a core that is reserved for it.
 */
#include "examples/common/support.h"

#include <phalanstery/inspect.h>

#include <stdlib.h>

#define RESERVED "placement-example"

static phl_connection *connection;

/* An executor outlasts its client. `phalanstery executor destroy` frees that of a killed one. */
static void give_core_back(void)
{
    (void)phl_executor_destroy(connection, RESERVED);
    phl_disconnect(connection); /* cancels the flood */
}

/* Each of these jobs runs in steps of 100 ms, and no priority interrupts a step. */
static void flood(void)
{
    phl_kernel spin;
    phl_status *status;
    uint32_t milliseconds = UINT32_MAX;
    must(phl_kernel_find(connection, "std.spin", &spin));
    must(phl_status_get(connection, &status));
    for (uint64_t i = 0; i < 2 * status->workers; i++)
        must(phl_submit(connection, PHL_JOB(spin, PHL_ARGS(milliseconds)), NULL));
    phl_status_free(status);
}

static void measure(const char *executor, uint64_t rounds)
{
    phl_kernel noop;
    must(phl_kernel_find(connection, "std.noop", &noop));
    double total = 0;
    double worst = 0;
    for (uint64_t i = 0; i < rounds; i++) {
        phl_outcome done;
        double start = seconds();
        must(phl_submit(connection,
                        PHL_JOB(noop, PHL_EXECUTOR(executor), PHL_PRIORITY(PHL_PRIORITY_HIGH)),
                        &done));
        if (phl_wait(done, PHL_FOREVER) != PHL_DONE)
            die(EXIT_FAILURE, "%s", phl_last_error());
        double taken = seconds() - start;
        must(phl_outcome_free(done));
        total += taken;
        worst = taken > worst ? taken : worst;
    }
    print("%-17s  mean %8.3f ms, worst %8.3f ms\n", executor, total * 1e3 / (double)rounds,
          worst * 1e3);
}

int main(int argc, char **argv)
{
    if (argc > 2)
        die(EXIT_USAGE, "usage: placement [ROUNDS]");
    uint64_t rounds = argc > 1 ? parse_number("ROUNDS", argv[1], 1, 1000000) : 20;
    must(phl_connect(NULL, &connection));
    phl_executor_spec spec = {.size = sizeof spec, .name = RESERVED, .workers = 1};
    if (phl_executor_create(connection, &spec) < 0)
        die(EXIT_FAILURE, "cannot reserve a core: %s", phl_last_error());
    atexit(give_core_back);
    flood();
    measure("default", rounds);
    measure(RESERVED, rounds);
    return EXIT_SUCCESS;
}
