#include "client/mpi/base/error.h"

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define ORIGIN "on rank "

static _Thread_local char sentence[FAULT_TEXT];

const char *phl_mpi_last_error(void)
{
    return sentence;
}

void fault_say(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    (void)g_vsnprintf(sentence, sizeof sentence, format, values);
    va_end(values);
}

int fault_report(const struct fault *fault)
{
    return fault->code ? FAIL(fault->code, "%s", fault->text) : 0;
}

int fault_pass(int result)
{
    return result < 0 ? FAIL(result, "%s", phl_last_error()) : result;
}

struct fault fault_at(int rank, int code, const char *format, ...)
{
    struct fault fault = {.code = code};
    size_t used = (size_t)snprintf(fault.text, sizeof fault.text, ORIGIN "%d: ", rank);
    va_list values;
    va_start(values, format);
    (void)g_vsnprintf(fault.text + used, sizeof fault.text - used, format, values);
    va_end(values);
    return fault;
}

struct fault fault_from(int rank, const phl_error *error)
{
    /* An error that only passes through this rank keeps its origin. */
    const char *origin = strstr(error->message, ORIGIN);
    struct fault fault = {.code = error->code};
    if (*error->kernel)
        fault = fault_at(rank, error->code, "%s: %s", error->kernel, error->message);
    else if (origin && (origin == error->message || error->code == -ECANCELED))
        g_strlcpy(fault.text, origin, sizeof fault.text);
    else
        fault = fault_at(rank, error->code, "%s", error->message);
    return fault;
}

int copy_spec(const struct sized_type *type, void *copy, const void *given)
{
    if (!given)
        return FAIL(-EINVAL, "the %s is NULL", type->name);
    int error = sized_copy_spec(type, copy, given);
    return error < 0 ? FAIL(error, "the %s %s", type->name, sized_why(error)) : 0;
}
