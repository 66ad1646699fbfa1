/* The arguments of single.meet. */
#pragma once

#include <stdbool.h>

struct meeting {
    int mode;
    char path[128];
};
