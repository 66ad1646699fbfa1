#include "client/lib/check.h"

#include <string.h>

enum {
    SPEC_MAX = 4096, /* a larger size is noise, and the bytes behind it may not be there */
    ERRNO_MAX = 4095,
};

int check_other_size(const void *spec, size_t known, const char *type)
{
    size_t size = *(const size_t *)spec;
    if (size < known || size > SPEC_MAX)
        return FAIL(-EINVAL, "the size of a %s is given as %zu: set it to sizeof(%s)", type, size,
                    type);
    for (size_t i = known; i < size; i++)
        if (((const unsigned char *)spec)[i])
            return FAIL(-E2BIG, "the %s sets a field that this version of the library lacks", type);
    return 0;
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
