#include "client/mpi/base/error.h"

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define ORIGIN "on rank "

static _Thread_local char last_error[ERROR_MESSAGE_MAX];

const char *phl_mpi_last_error(void)
{
    return last_error;
}

void error_set(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    (void)g_vsnprintf(last_error, sizeof last_error, format, values);
    va_end(values);
}

int rank_error_report(const struct rank_error *failure)
{
    return failure->code ? FAIL(failure->code, "%s", failure->text) : 0;
}

int error_forward(int result)
{
    return result < 0 ? FAIL(result, "%s", phl_last_error()) : result;
}

struct rank_error rank_error_at(int rank, int code, const char *format, ...)
{
    struct rank_error failure = {.code = code};
    size_t used = (size_t)snprintf(failure.text, sizeof failure.text, ORIGIN "%d: ", rank);
    va_list values;
    va_start(values, format);
    (void)g_vsnprintf(failure.text + used, sizeof failure.text - used, format, values);
    va_end(values);
    return failure;
}

struct rank_error rank_error_from(int rank, const phl_error *error)
{
    /* An error that only passes through this rank keeps its origin. */
    const char *origin = strstr(error->message, ORIGIN);
    struct rank_error failure = {.code = error->code};
    if (*error->kernel)
        failure = rank_error_at(rank, error->code, "%s: %s", error->kernel, error->message);
    else if (origin && (origin == error->message || error->code == -ECANCELED))
        g_strlcpy(failure.text, origin, sizeof failure.text);
    else
        failure = rank_error_at(rank, error->code, "%s", error->message);
    return failure;
}

int copy_spec(const struct sized_type *type, void *copy, const void *given)
{
    if (!given)
        return FAIL(-EINVAL, "the %s is NULL", type->name);
    int error = sized_copy_spec(type, copy, given);
    return error < 0 ? FAIL(error, "the %s %s", type->name, sized_why(error)) : 0;
}
