/* The sentence behind phl_last_error(), and the errors that are handed to the caller. */
#pragma once

#include "proto/phalanstery.pb-c.h"

#include <errno.h>
#include <phalanstery/client.h>

enum {
    ERROR_MESSAGE_MAX = 2048
};

__attribute__((cold, format(printf, 1, 2))) void error_set(const char *format, ...);

/* The same, followed by the words for a negative errno. */
__attribute__((cold, format(printf, 2, 3))) void error_set_errno(int code, const char *format, ...);

/* Both leave a sentence and yield `code`, which must not depend on errno. */
#define FAIL(code, ...) (error_set(__VA_ARGS__), (code))
#define FAIL_ERRNO(code, ...) (error_set_errno(code, __VA_ARGS__), (code))

#define FAIL_NULL(what) FAIL(-EINVAL, "the pointer to %s is NULL", what)
#define FAIL_MEMORY() FAIL(-ENOMEM, "the client is out of memory")

/* What a system call that failed left in errno, as a negative number. */
static inline int error_from_errno(void)
{
    int code = -errno;
    return code < 0 ? code : -EIO;
}

/* Leaves the sentence for an error from the daemon. */
void error_set_from_wire(const Phlwire__Error *wire);

static inline int error_report(const Phlwire__Error *wire)
{
    error_set_from_wire(wire);
    return wire->code < 0 ? wire->code : -EPROTO;
}

/* An error that begins in this process, with an errno of either sign. It borrows the message. */
Phlwire__Error error_to_wire(int code, const char *message);

/* Makes an error for the caller to free. */
int error_new(const Phlwire__Error *wire, phl_error **error);
