/* The units of a duration, for both the command's options and the daemon's settings. */
#pragma once

#include <string.h>

/* Returns the seconds in the unit that follows a number, or 0 if the suffix is no unit. */
static inline double duration_unit(const char *suffix)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (strcmp(suffix, units[i].name) == 0)
            return units[i].seconds;
    return 0;
}
