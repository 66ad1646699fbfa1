/* The names by which processes find each other's values. */
#include "client/lib/base/check.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/request.h"

static int lock_with_name(phl_connection *connection, const char *name, ProtobufCBinaryData *wire,
                          phl_connection **locked)
{
    int error = connection_lock(connection, locked);
    return error < 0 ? error : check_name(name, "value's name", wire);
}

int phl_value_open(phl_connection *connection, const char *name, phl_value *value,
                   uint64_t *version)
{
    if (!value)
        return FAIL_NULL("the opened value");
    AUTO_UNLOCK phl_connection *locked = NULL;
    Phlwire__Named named = PHLWIRE__NAMED__INIT;
    int error = lock_with_name(connection, name, &named.name, &locked);
    if (error == 0)
        error = request_make(locked, REQUEST(VALUE_OPEN, value_open, &named), KIND_VALUE,
                             &named.handle, version);
    if (error == 0)
        value->bits = named.handle;
    return error;
}

int phl_value_unlink(phl_connection *connection, const char *name)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    Phlwire__Named named = PHLWIRE__NAMED__INIT;
    int error = lock_with_name(connection, name, &named.name, &locked);
    return error ? error : request_call(locked, REQUEST(VALUE_UNLINK, value_unlink, &named), NULL);
}

int phl_publish(phl_value value, const char *name, phl_outcome *outcome)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    Phlwire__Publish publish = PHLWIRE__PUBLISH__INIT;
    publish.value = value.bits;
    int error = connection_lock_by_handle(value.bits, KIND_VALUE, &locked);
    if (error == 0)
        error = check_name(name, "value's name", &publish.name);
    if (error < 0)
        return error;
    return request_outcome(locked, REQUEST(PUBLISH, publish, &publish), &publish.outcome, outcome);
}

int phl_watch(phl_connection *connection, const char *name, uint64_t seen, phl_outcome *outcome)
{
    if (!outcome)
        return FAIL_NULL("the new outcome");
    AUTO_UNLOCK phl_connection *locked = NULL;
    Phlwire__Watch watch = PHLWIRE__WATCH__INIT;
    watch.seen = seen;
    int error = lock_with_name(connection, name, &watch.name, &locked);
    if (error < 0)
        return error;
    return request_outcome(locked, REQUEST(WATCH, watch, &watch), &watch.outcome, outcome);
}
