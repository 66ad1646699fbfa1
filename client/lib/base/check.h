/*
 * Checks of the arguments that callers pass in. Each returns 0, or sets the last error and returns
 * a negative errno.
 */
#pragma once

#include "client/lib/base/error.h"
#include "proto/sized.h"

/*
 * Copies a struct that begins with its size into `copy`, which has this version's layout. Members
 * that the caller's version lacks become zero.
 */
int copy_spec(const struct sized_type *type, void *copy, const void *given);

/*
 * Checks that an array has at most `limit` items, and is not NULL unless it is empty. `name` is
 * that of the limit.
 */
static inline int check_array(const void *items, size_t count, uint64_t limit, const char *name)
{
    if (count > limit)
        return FAIL(-E2BIG, "%zu is past the limit \"%s\" of %llu", count, name,
                    (unsigned long long)limit);
    return count && !items ? FAIL(-EINVAL, "the pointer to the %s is NULL", name) : 0;
}

/*
 * Checks that a text has at most PHL_NAME_MAX bytes, and points *wire to it without copying. The
 * text may be NULL. `what` names it in the message.
 */
int check_text(const char *text, const char *what, ProtobufCBinaryData *wire);

/* Like check_text(), but refuses NULL and the empty text. */
int check_name(const char *name, const char *what, ProtobufCBinaryData *wire);

/* Checks that `code` is an errno, of either sign. */
int check_code(int code);
