/* The names by which processes find each other's values. */
#include "client/lib/base/check.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/request.h"

static int enter_with_name(phl_connection *connection, const char *name, ProtobufCBinaryData *wire,
                           phl_connection **entered)
{
    int error = connection_enter(connection, entered);
    return error < 0 ? error : check_name(name, "value's name", wire);
}

int phl_value_open(phl_connection *connection, const char *name, phl_value *value,
                   uint64_t *version)
{
    if (!value)
        return FAIL_NULL("the opened value");
    ENTERED phl_connection *entered = NULL;
    Phlwire__Named named = PHLWIRE__NAMED__INIT;
    int error = enter_with_name(connection, name, &named.name, &entered);
    if (error == 0)
        error = request_make(entered, REQUEST(VALUE_OPEN, value_open, &named), KIND_VALUE,
                             &named.handle, version);
    if (error == 0)
        value->bits = named.handle;
    return error;
}

int phl_value_unlink(phl_connection *connection, const char *name)
{
    ENTERED phl_connection *entered = NULL;
    Phlwire__Named named = PHLWIRE__NAMED__INIT;
    int error = enter_with_name(connection, name, &named.name, &entered);
    return error ? error : request_call(entered, REQUEST(VALUE_UNLINK, value_unlink, &named), NULL);
}

int phl_publish(phl_value value, const char *name, phl_outcome *outcome)
{
    ENTERED phl_connection *entered = NULL;
    Phlwire__Publish publish = PHLWIRE__PUBLISH__INIT;
    publish.value = value.bits;
    int error = connection_enter_by(value.bits, KIND_VALUE, &entered);
    if (error == 0)
        error = check_name(name, "value's name", &publish.name);
    if (error < 0)
        return error;
    return request_outcome(entered, REQUEST(PUBLISH, publish, &publish), &publish.outcome, outcome);
}

int phl_watch(phl_connection *connection, const char *name, uint64_t seen, phl_outcome *outcome)
{
    if (!outcome)
        return FAIL_NULL("the new outcome");
    ENTERED phl_connection *entered = NULL;
    Phlwire__Watch watch = PHLWIRE__WATCH__INIT;
    watch.seen = seen;
    int error = enter_with_name(connection, name, &watch.name, &entered);
    if (error < 0)
        return error;
    return request_outcome(entered, REQUEST(WATCH, watch, &watch), &watch.outcome, outcome);
}
