#include "client/lib/base/check.h"

#include <string.h>

enum {
    ERRNO_MAX = 4095,
};

int copy_spec(const struct sized_type *type, void *copy, const void *given)
{
    if (!given)
        return FAIL_NULL(type->name);
    int error = sized_copy_spec(type, copy, given);
    return error < 0 ? FAIL(error, "the %s %s", type->name, sized_why(error)) : 0;
}

int check_text(const char *text, const char *what, ProtobufCBinaryData *wire)
{
    *wire = (ProtobufCBinaryData){text ? strnlen(text, PHL_NAME_MAX + 1) : 0, (uint8_t *)text};
    if (wire->len > PHL_NAME_MAX)
        return FAIL(-E2BIG, "the %s is longer than the limit of %d bytes", what, PHL_NAME_MAX);
    return 0;
}

int check_name(const char *name, const char *what, ProtobufCBinaryData *wire)
{
    if (!name || !*name)
        return FAIL(-EINVAL, "the %s is %s", what, name ? "empty" : "NULL");
    return check_text(name, what, wire);
}

int check_code(int code)
{
    if (code == 0 || code < -ERRNO_MAX || code > ERRNO_MAX)
        return FAIL(-EINVAL, "the code of an error must be an errno, and %d is none", code);
    return 0;
}
