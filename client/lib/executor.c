/* Named executors. */
#include "client/lib/check.h"
#include "client/lib/registry.h"
#include "client/lib/request.h"

int phl_executor_create(phl_connection *connection, const phl_executor_spec *spec)
{
    ENTERED phl_connection *entered = NULL;
    Phlwire__ExecutorCreate create = PHLWIRE__EXECUTOR_CREATE__INIT;
    int error = connection_enter(connection, &entered);
    if (error == 0)
        error = check_spec(spec, sizeof *spec, "phl_executor_spec");
    if (error == 0)
        error = check_name(spec->name, "executor's name", &create.name);
    if (error == 0)
        error = check_text(spec->scheduler, "scheduler's name", &create.scheduler);
    if (error < 0)
        return error;
    create.workers = spec->workers;
    create.node_plus_one = spec->node_plus_one;
    return request_call(entered, REQUEST(EXECUTOR_CREATE, executor_create, &create), NULL);
}

int phl_executor_destroy(phl_connection *connection, const char *name)
{
    ENTERED phl_connection *entered = NULL;
    Phlwire__Named named = PHLWIRE__NAMED__INIT;
    int error = connection_enter(connection, &entered);
    if (error == 0)
        error = check_name(name, "executor's name", &named.name);
    if (error < 0)
        return error;
    return request_call(entered, REQUEST(EXECUTOR_DESTROY, executor_destroy, &named), NULL);
}
