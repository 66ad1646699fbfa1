/* usage: leaver wait|call-back|ignore. It has a job fail, and exits with no further call. */
#include <phalanstery/client.h>

#include <string.h>

static void called_back(phl_outcome outcome, int state, void *context)
{
    (void)outcome;
    *(int *)context = state;
}

/* Returns once the job has failed, and leaves another that never ends. */
static int ignore(phl_connection *connection, phl_kernel noop, phl_outcome job)
{
    phl_outcome never;
    phl_outcome stopped;
    return phl_external_new(connection, &never) < 0 ||
           phl_submit(connection, PHL_JOB(noop, PHL_AFTER(never)), NULL) < 0 ||
           phl_submit(connection, PHL_JOB(noop, PHL_AFTER(job), PHL_FLAGS(PHL_RUN_ANYWAY)),
                      &stopped) < 0 ||
           phl_wait(stopped, PHL_FOREVER) != PHL_DONE;
}

int main(int argc, char **argv)
{
    static const char message[1024] = "oops";
    phl_connection *connection;
    phl_kernel fail;
    phl_kernel noop;
    phl_outcome job;
    if (argc != 2 || phl_connect(NULL, &connection) < 0 ||
        phl_kernel_find(connection, "std.fail", &fail) < 0 ||
        phl_kernel_find(connection, "std.noop", &noop) < 0 ||
        phl_submit(connection, PHL_JOB(fail, PHL_ARGS(message)), &job) < 0)
        return 2;
    if (strcmp(argv[1], "wait") == 0)
        return phl_wait(job, PHL_FOREVER) != PHL_ERROR;
    if (strcmp(argv[1], "ignore") == 0)
        return ignore(connection, noop, job);
    int state = PHL_PENDING;
    if (phl_notify(job, called_back, &state) < 0)
        return 2;
    while (state == PHL_PENDING && phl_dispatch(connection, PHL_FOREVER) >= 0)
        continue;
    return state != PHL_ERROR;
}
