/*
 * Errors: the calling thread's message that phl_last_error() returns, and conversions between the
 * daemon's errors and phl_error.
 */
#pragma once

#include "proto/phalanstery.pb-c.h"

#include <errno.h>
#include <phalanstery/client.h>

enum {
    ERROR_MESSAGE_MAX = 2048
};

/* Sets the calling thread's last error. */
__attribute__((cold, format(printf, 1, 2))) void error_set(const char *format, ...);

/* Like error_set(), and appends the description of the negative errno `code`. */
__attribute__((cold, format(printf, 2, 3))) void error_set_errno(int code, const char *format, ...);

/*
 * These macros set the last error and evaluate to `code`. It is evaluated afterwards, so it must
 * not read errno.
 */
#define FAIL(code, ...) (error_set(__VA_ARGS__), (code))
#define FAIL_ERRNO(code, ...) (error_set_errno(code, __VA_ARGS__), (code))

#define FAIL_NULL(what) FAIL(-EINVAL, "the pointer to %s is NULL", what)
#define FAIL_MEMORY() FAIL(-ENOMEM, "the client is out of memory")

/* Returns the errno of a system call that has just failed, as a negative number. */
static inline int error_from_errno(void)
{
    int code = -errno;
    return code < 0 ? code : -EIO;
}

/* Sets the last error to describe an error from the daemon. */
void error_set_from_wire(const Phlwire__Error *wire);

/* Like error_set_from_wire(), and returns the error's negative errno. */
static inline int error_report(const Phlwire__Error *wire)
{
    error_set_from_wire(wire);
    return wire->code < 0 ? wire->code : -EPROTO;
}

/*
 * Wraps an error that begins in this process. `code` is an errno of either sign. The result points
 * to `message`, which may be NULL.
 */
Phlwire__Error error_to_wire(int code, const char *message);

/* Copies an error into a phl_error, which the caller frees. Returns 0 or -ENOMEM. */
int error_new(const Phlwire__Error *wire, phl_error **error);
