/* Checks of what callers pass in. Each returns 0, or a negative errno and leaves a sentence. */
#pragma once

#include "client/lib/base/error.h"
#include "proto/sized.h"

/* Copies a struct that begins with its size into this version's form of it. */
int copy_spec(const struct sized_type *type, void *copy, const void *given);

/* An array of at most `limit` items. `what` names them in the plural. */
static inline int check_array(const void *items, size_t count, uint64_t limit, const char *name)
{
    if (count > limit)
        return FAIL(-E2BIG, "%zu is past the limit \"%s\" of %llu", count, name,
                    (unsigned long long)limit);
    return count && !items ? FAIL(-EINVAL, "the pointer to the %s is NULL", name) : 0;
}

/* Borrows a text of at most PHL_NAME_MAX bytes, which may be NULL. */
int check_text(const char *text, const char *what, ProtobufCBinaryData *wire);

/* The same for a text that may be neither NULL nor empty. */
int check_name(const char *name, const char *what, ProtobufCBinaryData *wire);

/* An error's code, of either sign. */
int check_code(int code);
