/* Why a plugin did not load. */
#pragma once

#include "daemon/base/limits.h"

#include <errno.h>

/* The rest of a sentence that begins with the name of the plugin's file. */
struct complaint {
    char text[LIMIT_MESSAGE / 2];
};

/* Returns the code. */
int complain(struct complaint *why, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline int complain_of_memory(struct complaint *why)
{
    complain(why, -ENOMEM, "does not fit in memory");
    return -ENOMEM;
}
