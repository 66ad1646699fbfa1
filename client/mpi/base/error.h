/*
 * Errors in the form in which they are sent between ranks, and the calling thread's message that
 * phl_mpi_last_error() returns.
 */
#pragma once

#include "proto/sized.h"

#include <phalanstery/mpi.h>

#include <errno.h>
#include <stdbool.h>

enum {
    ERROR_MESSAGE_MAX = 1024,
};

struct rank_error {
    int32_t code;      /* a negative errno, or 0 for none */
    uint32_t canceled; /* 1 for a cancel, since an error may have -ECANCELED too */
    char text[ERROR_MESSAGE_MAX];
};

/* Makes an error that begins on `rank`. */
__attribute__((format(printf, 3, 4))) struct rank_error rank_error_at(int rank, int code,
                                                                      const char *format, ...);

/* Converts an error that the daemon of `rank` has reported. */
struct rank_error rank_error_from(int rank, const phl_error *error);

/* Sets the message that phl_mpi_last_error() returns. */
__attribute__((format(printf, 1, 2))) void error_set(const char *format, ...);

/* Sets the last error, and evaluates to `code`. */
#define FAIL(code, ...) (error_set(__VA_ARGS__), (code))

/* Returns the error's code. Unless that is 0, it also sets the last error. */
int rank_error_report(const struct rank_error *failure);

/*
 * Returns a result of libphalanstery. If it is negative, that library's last error becomes this
 * one's.
 */
int error_forward(int result);

/*
 * Repeats a call of libphalanstery that a signal has interrupted. All ranks take each step
 * together, so one of them cannot give it up. It suits only calls that never return the code of a
 * failed job.
 */
#define DESPITE_SIGNALS(call)                                                                      \
    __extension__({                                                                                \
        int result_;                                                                               \
        while ((result_ = (call)) == -EINTR)                                                       \
            continue;                                                                              \
        result_;                                                                                   \
    })

/* Copies a struct that begins with its size into this version's form of it. */
int copy_spec(const struct sized_type *type, void *copy, const void *given);
