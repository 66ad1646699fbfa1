/* Errors in the form in which they cross between ranks, and the sentence of a failed call. */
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

/* An error that begins on `rank`. */
__attribute__((format(printf, 3, 4))) struct rank_error rank_error_at(int rank, int code,
                                                                      const char *format, ...);

/* An error that the daemon of `rank` has reported. */
struct rank_error rank_error_from(int rank, const phl_error *error);

__attribute__((format(printf, 1, 2))) void error_set(const char *format, ...);

/* Leaves a sentence for phl_mpi_last_error(), and yields the code. */
#define FAIL(code, ...) (error_set(__VA_ARGS__), (code))

/* Both return what they are given: the fault's code, and a result of libphalanstery. */
int rank_error_report(const struct rank_error *failure);
int error_forward(int result);

/* Copies a struct that begins with its size into this version's form of it. */
int copy_spec(const struct sized_type *type, void *copy, const void *given);
