#include "daemon/runtime/plugin/complaint.h"

#include <stdarg.h>
#include <stdio.h>

int complain(struct complaint *why, int code, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    (void)vsnprintf(why->text, sizeof why->text, format, values);
    va_end(values);
    return code;
}
