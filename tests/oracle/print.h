/* Programs and traces in readable form. */
#pragma once

#include "tests/oracle/trace.h"

#include <stdio.h>

struct name {
    char text[48];
};

struct name actor_name(int actor);

/* With the name of an errno, or as what region_touch() returned, if it looks like either. */
struct name number_name(int64_t number);

/* Each line ends in what the trace says of it. */
void print_program(const struct program *program, const struct trace *trace, FILE *out);
