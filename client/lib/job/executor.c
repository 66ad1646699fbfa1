/* Named executors. */
#include "client/lib/base/check.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/request.h"

int phl_executor_create(phl_connection *connection, const phl_executor_spec *spec)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    Phlwire__ExecutorCreate create = PHLWIRE__EXECUTOR_CREATE__INIT;
    phl_executor_spec known;
    int error = connection_lock(connection, &locked);
    if (error == 0)
        error = copy_spec(SIZED_TYPE(phl_executor_spec), &known, spec);
    if (error == 0)
        error = check_name(known.name, "executor's name", &create.name);
    if (error == 0)
        error = check_text(known.scheduler, "scheduler's name", &create.scheduler);
    if (error < 0)
        return error;
    create.workers = known.workers;
    create.node_plus_one = known.node_plus_one;
    return request_call(locked, REQUEST(EXECUTOR_CREATE, executor_create, &create), NULL);
}

int phl_executor_destroy(phl_connection *connection, const char *name)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    Phlwire__Named named = PHLWIRE__NAMED__INIT;
    int error = connection_lock(connection, &locked);
    if (error == 0)
        error = check_name(name, "executor's name", &named.name);
    if (error < 0)
        return error;
    return request_call(locked, REQUEST(EXECUTOR_DESTROY, executor_destroy, &named), NULL);
}
