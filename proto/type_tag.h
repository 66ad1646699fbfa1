/* How the type tags of values and operands are compared. */
#pragma once

#include <phalanstery/job.h>

#include <stdbool.h>
#include <string.h>

static inline size_t type_tag_length(const char *tag)
{
    const char *shape = strstr(tag, PHL_SHAPE_MARK);
    return shape ? (size_t)(shape - tag) : strlen(tag);
}

/* Whether the tags are the same but for their shapes. */
static inline bool type_tags_match(const char *one, const char *other)
{
    if (strcmp(one, other) == 0)
        return true;
    size_t length = type_tag_length(one);
    return length == type_tag_length(other) && memcmp(one, other, length) == 0;
}
